"""A learnt mix of count tables, each a view of the melody.

`views` says what is known at each note, and `tables` pairs those views up. `evidence` counts the
tables, and `mix` weighs them. `predictor` only listens. `generator` trains; then its `composer`
has `planning` borrow a `form` from the corpus, and `writing` fill that with notes.
"""
