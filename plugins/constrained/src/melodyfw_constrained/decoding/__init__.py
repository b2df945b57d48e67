"""The decoder: melodies from any note model, given that they meet a request.

Both of its methods rest on backward messages (Pachet and Roy, 2011). A `chain` is a model with few
states. Its `automaton` adds what the constraints must remember, and the `clock` lists the times at
which a melody can stand. For each gap of the `layout`, `messages` then hold the weight of all ways
to finish from every time and state, and the `solution` joins the gaps.

`exact` draws from those messages, when the chain is the model itself. `guided` is for any other
model: the messages of a simple `guide` steer sequential Monte Carlo. `decoder` chooses.
"""
