"""Slow and plain versions of what the kernels of `viewpoints` compute."""

from collections import Counter
from itertools import pairwise

import numpy as np
from scipy.special import softmax

from melodyfw_markov.viewpoints.tables import column_of

PITCH_CLASS_ANCHORS = {"c", "tonic", "heard_tonic", "signature", "tonic_under_chord"}


def seen_by(table, views, value):
    """A table's context and the value's distance from its anchor, or None if it is silent."""
    anchor = views[column_of(table.anchor)]
    if anchor < 0:
        return None
    context = tuple(views[column_of(view)] for view in table.context)
    if table.anchor in PITCH_CLASS_ANCHORS:
        return context, (value - anchor) % 12
    return context, value - anchor


def distances_in(table, context, events):
    """In order of time, for those of some pairs of viewpoints and values that have this context."""
    seen = [seen_by(table, views, value) for views, value in events]
    return [one[1] for one in seen if one and one[0] == context]


def probabilities(tables, weights, corpus, earlier, views, values):
    """The manual's formula. `corpus` and `earlier` are lists of viewpoints with their values."""
    scores = np.zeros(len(values))
    for table, (of_corpus, of_melody) in zip(tables, weights, strict=True):
        if not seen_by(table, views, 0):
            continue
        context, _ = seen_by(table, views, 0)
        long_term = Counter(distances_in(table, context, corpus))
        recent = distances_in(table, context, earlier[-600:])[-24:]
        for place, value in enumerate(values):
            _, distance = seen_by(table, views, value)
            count = long_term[distance]
            scores[place] += of_corpus[0] * np.log(1 + 2 * count)
            scores[place] += of_corpus[1] * count / (long_term.total() + 1)
            count = recent.count(distance)
            scores[place] += of_melody[0] * np.log(1 + 2 * count)
            scores[place] += of_melody[1] * count / (len(recent) + 0.5)
            scores[place] += of_melody[2] * (recent[-1:] == [distance])
    return softmax(scores)


def viewpoints(melody, number):
    """Some of the viewpoints of a note that has at least three before it, by their definitions."""
    bar = melody.meter.bar
    onset = melody.notes[number].onset
    earlier = melody.notes[:number]
    pitches = [note.pitch for note in earlier]
    intervals = [after - before for before, after in pairwise(pitches)]
    in_bar = [note for note in melody.notes if note.onset // bar == onset // bar]
    expected = {
        ("pitches", 2): pitches[-3],
        ("intervals", 1): intervals[-2],
        "degrees": (pitches[-1] - melody.key.tonic) % 12,
        "after_rest": earlier[-1].end < onset,
        "above_first": pitches[-1] - pitches[0],
        "below_highest": max(pitches) - pitches[-1],
        "above_lowest": pitches[-1] - min(pitches),
        "centre": round(np.mean(pitches[-16:])),
        "notes_in_bar": sum(note.onset < onset for note in in_bar),
        "notes_left": sum(note.onset >= onset for note in in_bar),
        "notes_before_end": min(len(melody.notes) - number - 1, 3),
        "level": round(np.mean([note.pitch for note in in_bar])),
    }
    for echo, bars in enumerate((1, 2, 4, 8)):
        begun = [note for note in earlier if note.onset <= onset - bars * bar]
        expected["echo_pitch", echo] = begun[-1].pitch if begun else -1
        expected["echo_is_in_step", echo] = bool(begun) and begun[-1].onset == onset - bars * bar
    return expected
