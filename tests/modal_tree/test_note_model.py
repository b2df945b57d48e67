"""The trees as a note model, against an oracle that asks them about one step after another."""

import numpy as np
import pytest
from attrs import evolve

import melodyfw
from melodyfw import QUARTER, Key, Melodies, Meter, Request, UserError, format_notes, parse_notes
from melodyfw.models import NOTE, SILENCE, Context, given_events, predict_notes
from melodyfw.music.melody import MeterChange
from melodyfw.request import REST, events_of
from melodyfw_modal_tree import windows

STEP = QUARTER // 4
ROW = np.array([0])
GENERATORS = ["modal-tree", "modal-forest", "decision-tree"]
BARS = [
    "C4:1 R:0.5 E4:0.5 G4:2",
    "R:1 D4:0.25 E4:0.75 F4:1 R:1",
    "A4:3 R:0.25 G4:0.75",
    "E4:0.5 D4:0.5 C4:1.5 R:1.5",
    "G4:1 C5:1 B4:0.5 A4:0.5 G4:1",
]


def tunes_with_rests(count, seed):
    rng = np.random.default_rng(seed)
    texts = [" | ".join([BARS[0], *rng.choice(BARS, 11), BARS[-1]]) for _ in range(count)]
    return Melodies.of([parse_notes(text, key=Key(0), meter=Meter(4, 4)) for text in texts])


@pytest.fixture(scope="module", params=GENERATORS)
def model(request):
    options = {"evidence": 2, "instances": 4000}
    if request.param == "modal-forest":
        options["trees"] = 3
    return melodyfw.train(request.param, tunes_with_rests(20, 0), set={request.param: options})


def step_probabilities(trees, melody):
    """Of rest, hold and onset at each step, from the windows that training would use."""
    roll = trees.codec.roll(Melodies.of(melody))
    rows = []
    for step in range(len(roll.onsets)):
        words = windows.rhythm_words(roll, np.array([step]), melody.meter, trees.view.steps)
        [row] = trees.rhythm.predict(words)
        if step == 0 or roll.pitches.values[step - 1] < 0:
            row[windows.HOLD] = 0
        rows.append(row / row.sum())
    return np.array(rows), windows.rhythm_labels(roll)


def event_probabilities(state, melody):
    events, _ = events_of(Melodies.of(melody), opening_rest=True)
    found = []
    for pitch, duration in zip(events.pitch, events.duration, strict=True):
        [table] = state.duration_probabilities(ROW)
        kind = SILENCE if pitch == REST else NOTE
        found.append(table[kind, state.durations.tolist().index(duration)])
        state.advance(ROW, np.array([pitch]), np.array([duration]))
    return np.array(found)


ODD_TUNES = [
    parse_notes("R:2.5 C4:0.25 R:5 D4:6 E4:0.25 R:0.25 F4:1", meter=Meter(4, 4)),
    parse_notes("C4:1 D4:2 E4:0.5 R:1 F4:2.5 G4:1", meter=Meter(3, 4)),
    evolve(tunes_with_rests(1, 2)[0], meter_changes=(MeterChange(Meter(3, 4), 10 * QUARTER),)),
]


@pytest.mark.parametrize("melody", [tunes_with_rests(1, 1)[0], *ODD_TUNES])
def test_the_product_over_events_is_the_product_over_steps(model, melody):
    trees = evolve(model.sampler, off_grid=0.0)
    by_event = event_probabilities(trees.start(Context([melody.header])), melody)

    # One more note lets the oracle see the step that ends the melody's last.
    longer = evolve(melody, notes=[*melody.notes, (60, melody.end, STEP)])
    by_step, labels = step_probabilities(trees, longer)
    expected = np.log(by_step[np.arange(len(labels)), labels][:-1]).sum()
    expected += np.log(1 - by_step[-1, windows.HOLD])
    assert np.log(by_event).sum() == pytest.approx(expected, abs=1e-9)


def test_writing_follows_the_same_steps_but_for_the_rarest_events(model):
    melody = tunes_with_rests(1, 3)[0]
    trees = evolve(model.sampler, off_grid=0.0, longest=48)
    request = Request(count=1, bars=13, key=Key(0), meter=Meter(4, 4), tempo=100)
    heard = event_probabilities(trees.start(Context([melody.header])), melody)
    written = event_probabilities(trees.start(Context([melody.header], request)), melody)
    is_common = heard > 1e-3
    is_common[0] = False  # a melody that is written opens with a note
    assert is_common.sum() > 40
    assert written[is_common] == pytest.approx(heard[is_common])


@pytest.mark.parametrize(
    "text",
    [
        " | ".join(BARS * 2),
        "R:9 C4:1 R:20 D4:17 E4:1 F4:1",
        "C4:1/3 D4:1/3 E4:1/3 F4:1/12 G4:11/12 A4:1/12 R:11/12 B4:1 C5:1",
    ],
)
def test_pitches_are_weighed_on_the_windows_of_training(model, text):
    trees = model.sampler
    tunes = Melodies.of(parse_notes(text, meter=Meter(4, 4)))
    roll = trees.codec.roll(tunes)
    pitch, duration = predict_notes(trees, tunes)
    assert duration.min() > 0
    assert pitch.sum(axis=1) == pytest.approx(1)
    for step, found in zip(roll.note_steps, pitch[:, trees.candidates], strict=True):
        steps = np.full(len(trees.candidates), step)
        words = windows.pitch_words(
            windows.filled(roll.pitches), steps, trees.candidates, trees.view
        )
        no, yes = trees.pitch.predict(np.hstack([words, trees.traits[trees.candidates]])).T
        assert found / found.sum() == pytest.approx(yes / no / (yes / no).sum())


def test_silent_bars_before_a_tune_change_nothing(model):
    early, late = (
        predict_notes(model.sampler, Melodies.of(parse_notes(f"R:{rest} {BARS[0]} {BARS[2]}")))
        for rest in (3, 11)
    )
    assert late.duration == pytest.approx(early.duration)


def test_copies_go_their_own_ways(model):
    def after(state, rows, pitches, steps):
        state.advance(np.array(rows), np.array(pitches), STEP * np.array(steps))
        return state

    def start():
        return after(model.sampler.start(Context([model.tunes[0].header])), [0], [60], [4])

    both = after(start().select(np.array([0, 0])), [0, 1], [67, REST], [8, 2])
    for row, alone in enumerate([after(start(), [0], [67], [8]), after(start(), [0], [REST], [2])]):
        rows = np.array([row])
        assert (both.duration_probabilities(rows) == alone.duration_probabilities(ROW)).all()
        assert (both.pitch_probabilities(rows, ROW) == alone.pitch_probabilities(ROW, ROW)).all()


@pytest.mark.parametrize("constraint", [[], ["end=tonic"]])
def test_notes_return_to_the_grid_after_a_primer_of_triplets(constraint):
    model = melodyfw.train("modal-tree", key="G")
    melodies = melodyfw.generate(
        model, primer="G4:1/3 A4:1/3", bars=2, count=10, seed=0, constraint=constraint
    )
    later = melodies.by_melody(melodies.onsets).places() > 2
    assert later.any()
    assert not (melodies.onsets[later] % STEP).any()


def test_rare_pitches_and_long_notes_are_written_only_on_demand():
    common = "C4:1 D4:1 E4:1 D4:1 | " * 40
    tune = parse_notes(f"{common} F#4:1 G4:1 E4:1 D4:1 | {common}", key=Key(0), meter=Meter(4, 4))
    model = melodyfw.train("modal-tree", tune)
    free = melodyfw.generate(model, bars=8, count=200, seed=0)
    assert set(free.pitches.tolist()) == {60, 62, 64}
    assert free.durations.max() == QUARTER
    demands = ["pin=note 2: F#", "end-length=2"]
    for melody in melodyfw.generate(model, bars=2, count=3, seed=0, constraint=demands):
        assert melody.pitches[1] == 66
        assert melody.notes[-1].duration >= 2 * QUARTER


@pytest.mark.parametrize("temperature", [0, 0.2])
def test_a_low_temperature_neither_dies_nor_sticks(temperature):
    settings = {"modal-tree": {"temperature": temperature}}
    model = melodyfw.train("modal-tree", tunes_with_rests(20, 0), set=settings)
    for melody in melodyfw.generate(model, bars=16, count=5, seed=0):
        assert len(melody.notes) >= 32, format_notes(melody)
        assert len(set(melody.pitches[-16:])) > 2, format_notes(melody)
        assert melody.end > 15 * 4 * QUARTER


def test_evidence_names_the_leaf_that_training_windows_reach():
    run = melodyfw.run(generator="modal-tree", bars=4, count=1, seed=1, save=0)
    melody, reasons, *_ = melodyfw.explain(run, 1)
    trees = melodyfw.load_model(run.folder / "models/modal-tree.npz").sampler
    roll = trees.codec.roll(Melodies.of(melody))
    pitches = np.array(melody.pitches)
    words = windows.pitch_words(windows.filled(roll.pitches), roll.note_steps, pitches, trees.view)
    leaves = trees.pitch.leaves(np.hstack([words, trees.traits[pitches]]))[:, 0]
    reader = trees.readers["pitch"]
    for reason, leaf in zip(reasons, leaves.tolist(), strict=True):
        assert reason.context.startswith(f"At leaf {leaf},")
        assert reader.sentence(reader.node_rules[leaf]) in reason.because


CELLS = {"modal-tree": {"recipe": "cells", "instances": 3000}}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bars": 4, "constraint": "end=tonic"}, "cannot take end=tonic.*recipe=notes"),
        ({"bars": 4, "chords": "C G"}, "cannot take the chords"),
        ({"form": "AABA"}, "cannot take .*form"),
        ({"length": 8}, "cannot promise a number of notes"),
    ],
)
def test_the_cell_recipe_refuses_what_it_cannot_promise(settings, message):
    with pytest.raises(UserError, match=message):
        melodyfw.generate(melodyfw.train("modal-tree", set=CELLS), **settings)


def test_the_cell_recipe_is_saved_explained_and_printed(cli):
    model = melodyfw.train("modal-tree", set=CELLS, out="cells.npz")
    settings = {"bars": 4, "count": 3, "seed": 0, "primer": "G4:1"}
    run = melodyfw.run(model="cells.npz", save=0, **settings)
    written = melodyfw.generate(model, **settings)
    assert run.melodies("modal-tree") == written
    colder = melodyfw.run(model="cells.npz", set={"modal-tree": {"temperature": 0}}, **settings)
    assert colder.melodies("modal-tree") != written
    assert melodyfw.explain(run, 1).reasons[-1].context.startswith("At leaf")
    assert "# The cells tree" in cli("rules", "cells.npz").stdout
    with pytest.raises(UserError, match="for cells, not for notes"):
        melodyfw.predict("modal-tree", "folk", folds=2, set=CELLS)


@pytest.mark.parametrize("primer", ["C4:1", "C4:1 R:0.5", "C4:1 D4:1/3", "C4:1 R:0.5 E4:0.5 G4:2"])
def test_drawn_durations_have_the_frequencies_of_their_probabilities(model, primer):
    count = 20_000
    melody = parse_notes(primer, key=Key(0), meter=Meter(4, 4))
    request = Request(count=1, bars=4, key=Key(0), meter=Meter(4, 4), tempo=100, primer=melody)
    state = model.sampler.start(Context([request.header], request))
    for pitch, duration in given_events(request, 0, request.start):
        state.advance(ROW, np.array([pitch]), np.array([duration]))
    [expected] = count * state.duration_probabilities(ROW)

    copies = state.select(np.zeros(count, int))
    kinds, durations = copies.draw_durations(np.arange(count), np.random.default_rng(0))
    assert np.isin(durations, state.durations).all()
    found = np.zeros_like(expected)
    np.add.at(found, (kinds, np.searchsorted(state.durations, durations)), 1)
    assert not found[expected == 0].any()
    assert (abs(found - expected) <= 4 * np.sqrt(expected) + 2).all()
