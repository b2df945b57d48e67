"""Modal decision trees over rows of bits. Nothing here knows about music."""
