"""The pages that listeners see, and their server."""
