"""How right the readers are on public corpora. Needs the abc2midi program.

    python -m benchmarks.reading_accuracy DATA        (holding nottingham/ and pop909/)

Keys were fitted on Nottingham's odd-numbered tunes. The melody finder and the chord estimate were
adjusted on POP909's odd-numbered songs. The even numbers are the test.
"""

import io
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import mido
import numpy as np
from attrs import evolve

import melodyfw
from melodyfw.files.midi.accompaniment import chords_of
from melodyfw.files.midi.parts import choose_part
from melodyfw.files.midi.performance import performances
from melodyfw.music.chords import NO_CHORD
from melodyfw.music.keyfinding import KEYS, estimate_keys, key_scores
from melodyfw.music.pitch import pitch_class
from melodyfw.music.quantise import snap
from melodyfw.plugins import File
from melodyfw_formats.abc.read import read as read_abc
from melodyfw_formats.named_corpora import collection_paths
from melodyfw_formats.options import ScoreOptions


def abc2midi_pitches(abc):
    """The top note at each onset, with repeats, parts, chord symbols and ornaments taken out."""
    lines = [line for line in abc.splitlines() if not re.match(r"[PYR]:|%", line.strip())]
    for place, line in enumerate(lines):
        if not re.match(r"[A-Za-z]:", line):
            line = re.sub(r'"[^"]*"|\{[^}]*\}|~', "", line)
            lines[place] = re.sub(r"(?<=\|) *\[?\d|\[\d", "", re.sub(r":*\|+:*|::", "|", line))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.abc").write_text("\n".join(lines) + "\n")
        subprocess.run(["abc2midi", "a.abc", "-o", "a.mid"], cwd=folder, capture_output=True)
        track = mido.merge_tracks(mido.MidiFile(Path(folder, "a.mid")).tracks)
    top, now, began = [], 0, -99
    for message in track:
        now += message.time
        if message.type == "note_on" and message.velocity:
            if now - began > 35:  # it spreads a chord's notes by ten ticks each
                top.append(0)
                began = now
            top[-1] = max(top[-1], message.note)
    return top


def abc(folder):
    tunes = melodyfw.read(folder, set={"abc": {"repeats": False}})
    ours = {Path(tune.source).name: tune for tune in tunes}
    differing = []
    for book in sorted(folder.glob("*.abc")):
        for text in re.split(r"(?m)^(?=X:)", book.read_text(errors="replace"))[1:]:
            name = f"{book.name}, X:{text[2:].split()[0]}"
            if ours[name].pitches != abc2midi_pitches(text):
                differing.append(name)
    with_chords = sum(bool(tune.chords) for tune in ours.values())
    print(f"ABC: {len(ours):,} tunes, {with_chords:,} with chords")
    print(f"  same pitches as abc2midi: {1 - len(differing) / len(ours):.1%}; not: {differing}")


def keys(name, tunes):
    tunes = tunes[tunes.each(lambda header: not header.key_changes)]
    right = np.array(estimate_keys(tunes)) == tunes.each(lambda header: header.key)
    minor = tunes.each(lambda header: header.key.mode == "minor")
    share = f"{right.mean():.1%} of {len(tunes)}; minor {right[minor].mean():.1%} of {minor.sum()}"
    print(f"Keys from notes alone, {name}: {share}")
    stated = tunes.each(lambda header: header.key)
    with_chords = np.array(KEYS)[key_scores(tunes).argmax(axis=1)] == stated
    print(f"  with the chords: {with_chords.mean():.1%}")


def bare_signatures(name, texts):
    """Each tune's K: is replaced by the major key with its signature, as a hymnal would have it."""
    right = {"major": [], "minor": []}
    for text in texts:
        [tune] = read_abc(File(text.encode()), ScoreOptions(keys="written"))
        if len(re.findall(r"K:", text)) == 1 and tune.key.mode in right:
            signature = melodyfw.Key.from_signature(tune.key.signature).tonic_name
            bare = re.sub(r"(?m)^K:.*", f"K:{signature}", text)
            [weighed] = read_abc(File(bare.encode()), ScoreOptions())
            right[tune.key.mode].append(weighed.key == tune.key)
    shares = [f"{mode} {np.mean(found):.1%} of {len(found)}" for mode, found in right.items()]
    print(f"Keys from a bare signature, {name}: {'; '.join(shares)}")


def abc_texts(paths):
    return [
        text
        for path in paths
        for text in re.split(r"(?m)^(?=X:)", path.read_text(errors="replace"))[1:]
    ]


def anonymous(path, rng):
    """The file without names, its tracks and channels shuffled; and the melody's new track."""
    file = mido.MidiFile(path)
    rng.shuffle(file.tracks)
    melody = [track.name for track in file.tracks].index("MELODY") + 1
    channels = rng.sample([channel for channel in range(16) if channel != 9], 15) * 2
    for track in file.tracks:
        for message in track:
            if message.type in ("track_name", "instrument_name"):
                message.name = ""
            elif hasattr(message, "channel"):
                message.channel = channels[message.channel]
    file.save(file=(buffer := io.BytesIO()))
    return buffer.getvalue(), melody


def triads(chords, times):
    """Root and third of the chord at each time."""
    found = []
    for place in np.searchsorted([chord.onset for chord in chords], times, "right") - 1:
        silent = place < 0 or chords[place].name == NO_CHORD
        root, quality, _ = ("", "", "") if silent else melodyfw.parse_chord(chords[place].name)
        found.append(root and (pitch_class(root), bool(re.match("m(?!aj)|dim", quality))))
    return found


def pop_song(folder, rng):
    data, track = anonymous(folder / f"{folder.name}.mid", rng)
    [performance] = performances(data)
    found = choose_part(performance.parts, None, None).track == track
    beats = np.loadtxt(folder / "beat_midi.txt")[:, 0]

    def on_beats(quarters):
        return np.interp(performance.seconds(quarters), beats, np.arange(len(beats)))

    parts = [evolve(p, onsets=on_beats(p.onsets), ends=on_beats(p.ends)) for p in performance.parts]
    onsets = choose_part(parts, track, None).onsets
    moves = abs(snap(onsets).ticks / melodyfw.QUARTER - onsets)
    [song] = melodyfw.read(folder)
    lead = song.notes[0].onset - snap(onsets).ticks[0]
    times = (np.arange(len(beats)) + 0.5) * melodyfw.QUARTER
    ours = triads(chords_of([part for part in parts if part.track != track], 0)[0], times)
    agree = [a == b for a, b in zip(ours, triads(song.chords, times + lead), strict=True) if b]
    return [found], moves <= 0.05, agree


def pop(folder):
    songs = sorted(path for path in folder.iterdir() if path.is_dir())
    results = [pop_song(song, random.Random(song.name)) for song in songs]
    for name, chosen in (("odd", results[::2]), ("even", results[1::2]), ("all", results)):
        found, steady, chords = (
            np.concatenate(column).mean() for column in zip(*chosen, strict=True)
        )
        print(
            f"POP909, {name}: melody found {found:.1%}; onsets moved by 0.05 at most {steady:.1%}; "
            f"beats with the annotated root and third {chords:.1%}"
        )


if __name__ == "__main__":
    data = Path(sys.argv[1])
    abc(data / "nottingham/abc")
    folk = melodyfw.read(data / "nottingham/abc", set={"abc": {"keys": "written"}})
    even = folk.each(lambda header: int(header.source.rpartition(":")[2]) % 2 == 0)
    keys("Nottingham, even numbers", folk[even])
    bare_signatures("Nottingham", abc_texts(sorted(data.glob("nottingham/abc/*.abc"))))
    bare_signatures("O'Neill", abc_texts(collection_paths("oneills1850")))
    keys("POP909", melodyfw.read(data / "pop909"))
    pop(data / "pop909")
