"""Prediction by partial matching of tokens, with escape method C (Pearce, 2005).

`automaton` counts every context of a text. `probabilities` turns those counts into a distribution,
and combines two memories. `memories` follows one stream of many melodies, and `models` has the
generator, with one such model for each of the tokeniser's streams.
"""
