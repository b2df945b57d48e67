"""IDyOM, the Information Dynamics of Music model (Pearce, 2005).

`tree` counts contexts, and `smoothing` turns the counts into a distribution. `memory` does both for
many melodies. `viewpoints` says what is counted, `system` combines the viewpoints and memories that
predict one feature, and `model` and `state` are the generator.
"""
