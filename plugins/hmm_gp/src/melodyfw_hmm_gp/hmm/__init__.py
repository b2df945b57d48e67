"""A hidden Markov model whose states are notes and whose outputs are chords."""
