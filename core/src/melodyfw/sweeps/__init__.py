"""Experiments that cross settings: a run for each generator under each combination."""
