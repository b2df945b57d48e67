"""What a synthesiser would make of each channel: drums or notes, and in which tuning."""

from melodyfw.files.midi.events import SYSEX

_GM2_DRUMS, _GM2_MELODIC, _XG_DRUMS = 120, 121, (126, 127)


class Synth:
    def __init__(self) -> None:
        self.drums = {9}
        self.programs = [0] * 16
        self.tuning = [0] * 16
        self.master_tuning = 0
        self._xg = False
        self._parameter = [[127, 127] for _ in range(16)]

    def receive(self, status: int, first: int, second: int, payload: bytes) -> None:
        channel = status & 0x0F
        if status == SYSEX:
            self._system(payload)
        elif status >> 4 == 0xC:
            self.programs[channel] = first
        elif status >> 4 == 0xB:
            self._control(channel, first, second)

    def _control(self, channel: int, number: int, value: int) -> None:
        if number == 0 and (value == _GM2_DRUMS or (self._xg and value in _XG_DRUMS)):
            self.drums.add(channel)
        elif number == 0 and value == _GM2_MELODIC:
            self.drums.discard(channel)
        elif number in (100, 101):
            self._parameter[channel][101 - number] = value
        elif number in (98, 99):
            self._parameter[channel] = [127, 127]
        elif number == 6 and self._parameter[channel] == [0, 2]:  # coarse tuning
            self.tuning[channel] = value - 64

    def _system(self, payload: bytes) -> None:
        match list(payload):
            case [0x43, _, 0x4C, 0, 0, 0x7E, *_]:
                self._xg = True
            case [0x7F, _, 4, 4, _, semitones, *_]:
                self.master_tuning = semitones - 64
            case [0x41, _, 0x42, 0x12, 0x40, block, 0x15, is_drums, *_] if block >> 4 == 1:
                part = block & 0x0F  # Roland numbers the drum channel first
                channel = 9 if part == 0 else part - (part < 10)
                (self.drums.add if is_drums else self.drums.discard)(channel)
