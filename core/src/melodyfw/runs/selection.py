"""Which tunes a model learns from, and in which key."""

from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

import numpy as np

from melodyfw.music.batch import Melodies
from melodyfw.music.key import MODES, Key
from melodyfw.music.melody import Header
from melodyfw.music.ragged import Array
from melodyfw.music.time import COMMON_TIME, Meter
from melodyfw.music.transposition import change_mode, transpose

T = TypeVar("T")


def _commonest(values: Iterable[T]) -> T:
    return Counter(values).most_common(1)[0][0]


def _key(header: Header) -> Key:
    assert header.key, "a corpus has its keys estimated on reading"
    return header.key


def usual_style(corpus: Melodies, key: Key | None, meter: Meter | None) -> tuple[Key, Meter, float]:
    """The key, metre and tempo to write in: those asked for, or else the corpus's commonest."""
    headers = [corpus.headers[index] for index in corpus.header_index.tolist()]
    if key:
        headers = [header for header in headers if _key(header).mode == key.mode] or headers
    meter = meter or _commonest(
        [header.meter for header in headers if header.meter] or [COMMON_TIME]
    )
    headers = [header for header in headers if header.meter in (meter, None)] or headers
    mode = _commonest(_key(header).mode for header in headers)
    key = key or _commonest(_key(header) for header in headers if _key(header).mode == mode)
    tempos = sorted(h.tempo for h in headers if h.tempo and _key(h).mode == mode) or [120]
    return key, meter, float(tempos[len(tempos) // 2])


def chosen_tunes(corpus: Melodies, key: Key, meter: Meter) -> tuple[Array, str, Meter]:
    """Which tunes stand for this key and metre, with their own mode and metre."""
    meters = corpus.each(lambda header: header.meter or meter).tolist()
    same_beat = [other for other in meters if other.beat == meter.beat]
    like = [other for other in same_beat or meters if other.bar == meter.bar]
    found_meter = meter if meter in meters else _commonest(like or same_beat or meters)
    in_meter = np.array([other == found_meter for other in meters])
    modes = corpus.each(lambda header: _key(header).mode)
    by_count = [mode for mode, _ in Counter(modes[in_meter].tolist()).most_common()]
    mode = min(by_count, key=lambda mode: abs(MODES[mode] - MODES[key.mode]))
    return in_meter & (modes == mode), mode, found_meter


def select_tunes(corpus: Melodies, key: Key, meter: Meter) -> tuple[Melodies, str]:
    """The tunes in this metre and mode, moved to this tonic; and that said in words.

    With none in the metre, the commonest metre stands in. With none in the mode, the nearest mode
    is recast in it, degree by degree.
    """
    chosen, mode, found_meter = chosen_tunes(corpus, key, meter)
    tunes = corpus if chosen.all() else corpus[chosen]
    tunes = change_mode(_to_tonic(tunes, key.tonic), Key(key.tonic, mode), key.mode)
    words = f"{mode}, {found_meter}"
    if mode != key.mode:
        words += f"; recast in {key.mode}, which no tune in that metre has"
    if found_meter != meter:
        words += f"; no tune is in {meter}"
    return tunes, words


def _to_tonic(tunes: Melodies, tonic: int) -> Melodies:
    """A tune that has to move takes the octave nearest to the corpus's register."""
    up = (tonic - tunes.each(lambda header: _key(header).tonic)) % 12
    means = tunes.by_melody(tunes.pitches).mean_of(tunes.pitches)
    octaves = np.rint((means.mean() - means - up) / 12).astype(int)
    return transpose(tunes, np.where(up, up + 12 * octaves, 0))
