"""Every melody of a small problem, with its weight. Times are in quarter notes; None is a rest."""

from collections import Counter
from itertools import pairwise

TRIADS = {"C": {0, 4, 7}, "G": {7, 11, 2}, "F": {5, 9, 0}, "Am": {9, 0, 4}, "G7": {7, 11, 2, 5}}


def timed(events):
    now = 0
    for pitch, duration in events:
        yield pitch, now, duration
        now += duration


def notes_of(events):
    return tuple(note for note in timed(events) if note[0] is not None)


class Model:
    def __init__(self, tunes, order, rhythm, bar):
        self.tunes, self.order, self.rhythm, self.bar = tunes, order, rhythm, bar
        self.events = [event for tune in tunes for event in timed(tune)]
        self.durations = Counter(duration for _, _, duration in self.events)

    def pitch(self, history, pitch):
        for size in range(min(self.order, len(history)), -1, -1):
            context = [p for p, _ in history[len(history) - size :]]
            lines = [[p for p, _ in tune] for tune in self.tunes]
            nexts = [
                line[i]
                for line in lines
                for i in range(size, len(line))
                if line[i - size : i] == context
            ]
            if nexts:
                return nexts.count(pitch) / len(nexts)
        return None

    def duration(self, history, pitch, duration):
        overall = {d: n / len(self.events) for d, n in self.durations.items()}
        of_pitch = [d for p, _, d in self.events if p == pitch]
        if self.rhythm == "pitch":
            return of_pitch.count(duration) / len(of_pitch)
        if self.rhythm == "pulse":
            nexts = [
                b[1]
                for tune in self.tunes
                for a, b in pairwise(tune)
                if history and a[1] == history[-1][1]
            ]
            return nexts.count(duration) / len(nexts) if nexts else overall[duration]
        place = sum(d for _, d in history) % self.bar
        here = [d for _, onset, d in self.events if onset % self.bar == place]
        scores = {d: (here.count(d) + m) * (of_pitch.count(d) + m) / m for d, m in overall.items()}
        return scores[duration] / sum(scores.values())

    def melodies(self, ticks, length, history=(), weight=1):
        now, notes = sum(d for _, d in history), notes_of(history)
        if now == ticks or len(notes) == length:
            yield history, weight
            return
        for pitch in {pitch for pitch, _, _ in self.events}:
            if pitch is None and history and history[-1][0] is None:
                continue
            chance = self.pitch(history, pitch)
            for duration in self.durations if chance else ():
                both = chance * self.duration(history, pitch, duration)
                if both and now + duration <= (ticks or 99):
                    yield from self.melodies(
                        ticks, length, (*history, (pitch, duration)), weight * both
                    )


def copies(pitches, lines, size, any_key=True):
    def runs(line):
        windows = [line[i : i + size] for i in range(len(line) - size + 1)]
        return {tuple(pitch - window[0] * any_key for pitch in window) for window in windows}

    return any(runs(pitches) & runs(line) for line in lines)


def breaches(notes, rules, bar, end=None):
    """The names of the rules that these (pitch, onset, duration) notes break."""
    pitches = [pitch for pitch, _, _ in notes]
    ends_in_time = end is None or notes[-1][1] + notes[-1][2] == end

    def harmony(chords):
        beats = [
            (n * bar + at, chords[n % len(chords)])
            for n in range(300)
            for at in ((0, 2) if bar == 4 else (0,))
        ]
        return all(
            p % 12 in TRIADS[name]
            for p, on, d in notes
            for at, name in beats[: 2 * int(on + d) + 2]
            if on <= at < on + d
        )

    checks = {
        "end": lambda tone: ends_in_time and pitches[-1] % 12 == tone,
        "end-length": lambda least: ends_in_time and notes[-1][2] >= least,
        "range": lambda limits: limits[0] <= min(pitches) and max(pitches) <= limits[1],
        "scale": lambda tones: {pitch % 12 for pitch in pitches} <= tones,
        "max-leap": lambda most: all(abs(a - b) <= most for a, b in pairwise(pitches)),
        "max-copy": lambda is_copy: not is_copy(pitches),
        "cross-bars": lambda _: all(onset % bar + duration <= bar for _, onset, duration in notes),
        "pin-note": lambda pin: len(notes) >= pin[0] and pitches[pin[0] - 1] == pin[1],
        "pin-time": lambda pin: any(note[:2] == (pin[1], pin[0]) for note in notes),
        "contour": lambda line: all(
            abs(pitch - line(onset)) <= 4 + 1e-6 for pitch, onset, _ in notes
        ),
        "chords": harmony,
    }
    return [name for name, value in rules.items() if not checks[name](value)]
