"""A log-linear multiple-viewpoint model (Conklin and Witten, 1995).

`model` fits it and starts melodies, and `state` gives the next event of each. `views` says what is
known at an event, and `tables` pairs those viewpoints up. `counts` counts the tables, `weights`
weighs them, and `mixture` holds the three together. `evidence` names the largest terms of a note.

When composing, each melody also has a `plan`. `borrowing` takes one from a training tune, `fitting`
suits it to the request, and `adherence` makes events that leave it unlikely.
"""
