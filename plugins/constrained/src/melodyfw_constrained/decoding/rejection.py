"""Rejection sampling."""

from collections.abc import Callable

from melodyfw import Melodies, UserError

_LARGEST_RETRY = 2048
_MOST_ATTEMPTS_A_MELODY = 100_000


def gather(attempt: Callable[[int], Melodies], count: int) -> Melodies:
    """Makes attempts, in numbers that suit their success so far, until `count` have succeeded."""
    found = []
    successes = 0
    attempts = 0
    while successes < count:
        if attempts > _MOST_ATTEMPTS_A_MELODY * (successes + 1):
            raise UserError(f"{attempts:,} attempts hardly ever met the constraints. Relax them.")
        expected = round((count - successes) * (attempts + 1) / (successes + 1))
        size = min(expected, max(count, _LARGEST_RETRY))
        if attempts:  # a few more, so that another round is seldom needed
            size += size // 8 + 4
        found.append(attempt(size))
        successes += len(found[-1])
        attempts += size
    melodies = Melodies.join(found)
    return melodies[:count] if successes > count else melodies
