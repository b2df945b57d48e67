"""Criteria from music theory, each its own entry point, and the evaluators that sum them."""
