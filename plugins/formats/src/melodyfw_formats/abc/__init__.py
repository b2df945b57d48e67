"""ABC tune books."""
