"""MIDI files as other programs write them."""

import io

import mido


def midi_file(*parts, metas=(), channels=None, names=None):
    """A track for each list of (pitch, onset, duration), timed in quarter notes."""
    file = mido.MidiFile(ticks_per_beat=480)
    for number, notes in enumerate(parts):
        channel = channels[number] if channels else number
        timed = [*metas] if number == 0 else []
        timed += [(0, mido.MetaMessage("track_name", name=names[number]))] if names else []
        for pitch, onset, duration in notes:
            timed.append((onset, mido.Message("note_on", note=pitch, channel=channel)))
            timed.append((onset + duration, mido.Message("note_off", note=pitch, channel=channel)))
        track, now = file.add_track(), 0
        for tick, message in sorted(((round(t * 480), m) for t, m in timed), key=lambda e: e[0]):
            message.time, now = tick - now, tick
            track.append(message)
    file.save(file=(buffer := io.BytesIO()))
    return buffer.getvalue()
