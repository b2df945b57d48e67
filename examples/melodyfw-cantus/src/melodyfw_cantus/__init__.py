"""A cantus firmus by the rules of species counterpoint. It learns nothing from the corpus."""

from attrs import frozen

from melodyfw import Generator, Request, Training, hookimpl

DEGREES = range(-2, 8)  # from the tonic: a tenth in all
MOVES = (-4, -3, -2, -1, 1, 2, 3, 4)  # up to a fifth, and no repeated note


def pitch(request: Request, degree: int) -> int:
    octave, step = divmod(degree, 7)
    return 60 + request.key.tonic + 12 * octave + request.key.steps[step]


def moves(request: Request, degree: int, last: int) -> list[int]:
    """No tritone, and a leap beyond a third is answered by a step back."""
    return [
        move
        for move in MOVES
        if degree + move in DEGREES
        and abs(pitch(request, degree + move) - pitch(request, degree)) != 6
        and (abs(last) < 3 or move == (-1 if last > 0 else 1))
    ]


def can_close(request: Request, notes: int) -> list[set[tuple[int, int]]]:
    """For each note, the degrees and arrivals from which a final step to the tonic is in reach."""
    states = [(degree, last) for degree in DEGREES for last in MOVES]
    sets = [{(0, -1), (0, 1)}]
    for _ in range(notes - 2):
        sets.append(
            {
                (d, last)
                for d, last in states
                if any((d + m, m) in sets[-1] for m in moves(request, d, last))
            }
        )
    return sets[::-1][: notes - 1]


@frozen
class Cantus:
    @classmethod
    def fit(cls, training: Training, options: object) -> "Cantus":
        return cls()

    def sample(self, request, rng):
        """A note a bar. Two notes cannot both be the tonic, so those begin on the second."""
        notes = request.length or request.bars
        goals = can_close(request, notes)
        for _ in range(request.count):
            line, last = [int(notes == 2)], 0
            for goal in goals:
                allowed = [m for m in moves(request, line[-1], last) if (line[-1] + m, m) in goal]
                last = int(rng.choice([m for m in allowed for _ in range(6 if abs(m) == 1 else 1)]))
                line.append(line[-1] + last)
            yield request.melody((pitch(request, degree), request.meter.bar) for degree in line)


@hookimpl
def melodyfw_generators() -> list[Generator]:
    summary = "A cantus firmus, by the rules of species counterpoint."
    return [Generator("cantus", summary, model=Cantus, supports=("length", "bars"))]
