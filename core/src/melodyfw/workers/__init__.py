"""Shares out long work, and shows how far it has got."""
