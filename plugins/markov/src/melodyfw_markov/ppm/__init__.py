"""Prediction by partial matching, as in IDyOM (Pearce, 2005)."""
