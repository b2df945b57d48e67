"""Criteria that hold melodies against real tunes. Each evaluator is its own entry point."""
