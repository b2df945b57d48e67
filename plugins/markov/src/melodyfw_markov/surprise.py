"""The criterion `surprise`: a melody's mean information content, under a model of the corpus."""

import numpy as np
from attrs import field, frozen

import melodyfw
from melodyfw import Criterion, Floats, Melodies, Model, option
from melodyfw.errors import at
from melodyfw.plugins import Reference


@frozen
class SurpriseOptions:
    """The options of `surprise`."""

    generator: str = option("ppm", "The model that listens, with its default options.")


@frozen
class Trained:
    """The listener, and the number of opening notes in each melody that are a primer's."""

    model: Model = field(repr=False)
    primer_notes: int


def calibrate(reference: Reference, options: SurpriseOptions) -> Trained:
    """Learns the tunes that are not held out, so that the sets of a run share one listener."""
    tunes = reference.kept or reference.training or reference.corpus
    with at("surprise"):
        model = melodyfw.train(options.generator, tunes, held_out=0)
    return Trained(model, reference.given)


def surprise(melodies: Melodies, settings: Trained) -> Floats:
    """The mean of -log2 of each pitch's probability, in bits. A primer is heard but not counted.

    It is undefined for a melody with no notes of its own.
    """
    scores = np.full(len(melodies), np.nan)
    has_notes = melodies.lengths > settings.primer_notes
    if not has_notes.any():
        return scores
    heard = melodies[has_notes]
    with at("surprise"):
        bits = heard.by_melody(settings.model.predict(heard, warn=False).pitch)
    is_own = bits.places() >= settings.primer_notes
    scores[has_notes] = bits.sum_of(np.where(is_own, bits.values, 0)) / bits.sum_of(is_own)
    return scores


SURPRISE = Criterion(
    "surprise",
    "How unexpected the pitches are to a model of the corpus.",
    measure=surprise,
    calibrate=calibrate,
    options=SurpriseOptions,
    needs="corpus",
    unit="bits a note",
    better="neither",
    undefined="with no notes after the primer",
)
