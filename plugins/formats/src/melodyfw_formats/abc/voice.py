"""One ABC voice, from its fields and tokens to a part of the score."""

import re
from collections.abc import Callable, Iterable
from fractions import Fraction

from melodyfw import Meter
from melodyfw.errors import counted, excerpt
from melodyfw.files.repairs import doubtful
from melodyfw.music.chords import transpose_chord
from melodyfw.music.time import COMMON_TIME
from melodyfw_formats.abc import fields
from melodyfw_formats.abc.bars import Bars, passes_in
from melodyfw_formats.abc.pitches import Pitches
from melodyfw_formats.abc.rhythm import Rhythm, scaled
from melodyfw_formats.abc.symbols import ALTERNATIVES_LEFT_OUT, parse_quote
from melodyfw_formats.abc.tokens import Kind, Token, tokens_of
from melodyfw_formats.notation.measures import Part, Time, Written, nominal_major, stated_key
from melodyfw_formats.notation.signs import Sign, signs_in

_USUAL_SYMBOLS = {"H": "fermata", "O": "coda", "S": "segno"}
_SIGNS_AT_A_START = (Sign.SEGNO, Sign.CODA, Sign.TRIO)

Letter = tuple[str, int]
"""A note's letter and octave, as it is written."""


class Voice:
    """Each voice keeps a key, metre and note length of its own.

    `trust_in_major` says how far to believe, in nats, that a bare K:G means G major.
    """

    def __init__(self, trust_in_major: float) -> None:
        self.trust_in_major = trust_in_major
        self.part = Part()
        self.meter: Meter | None = None
        self.bars = Bars()
        self.pitches = Pitches()
        self.rhythm = Rhythm()
        self._symbols = dict(_USUAL_SYMBOLS)
        self._strays: list[str] = []
        # Chord symbols and signs come before the note that they belong to.
        self._coming_chords: tuple[str, ...] = ()
        self._coming_signs: list[Sign] = []
        # The notes between [ and ], while they are being read.
        self._stack: list[Written] | None = None
        # The latest note, chord or rest, which a tie or a broken rhythm goes back to.
        self._last_length: Time = 0
        self._last_pitches: dict[Letter, int] = {}
        self._last_count = 0
        self._tied: dict[Letter, int] = {}
        # An overlay of several bars is written "(& first voice & second voice &)".
        self._in_long_overlay = False
        self._skipping = False

    def take_field(self, field: str, value: str) -> None:
        """Takes a field, from a line of its own or from brackets in the music."""
        if field == "K":
            self._key(value)
        elif field == "V":
            self._transpose(fields.parse_shifts(value))
        elif field == "M":
            self.meter = fields.parse_meter(value, self.part.repairs)
            if self.bars.is_empty:
                self.bars.current.meter = self.meter
        elif field == "L":
            self.rhythm.unit = fields.parse_unit(value)
        elif field == "Q":
            tempo = fields.parse_tempo_field(value, self.rhythm.unit)
            self.bars.current.tempo = tempo or self.bars.current.tempo
        elif field == "P":
            self._label(value)
        elif field == "U":
            symbol, _, meaning = value.partition("=")
            self._symbols[symbol.strip()] = meaning
        elif field == "I":
            self._instruction(value)

    def take_tokens(self, tokens: Iterable[Token]) -> None:
        """Takes music other than fields."""
        for token in tokens:
            if token.kind is Kind.NOTE and not self._skipping:
                self._note(token)
            elif token.kind is Kind.OVERLAY or not self._skipping:
                _HANDLERS[token.kind](self, token)

    def end_line(self) -> None:
        """A "Fine" or "D.C." after a line's last bar line belongs to the bar before."""
        if self._coming_signs and self.bars.is_empty:
            self._place_signs()

    def finish(self) -> Part:
        """The part, once all its music has been taken."""
        self._close_stack_left_open()
        self._place_signs()
        self.bars.close(self.meter)
        measures = self.bars.finished
        if measures:
            last = measures[-1]
            last.signs += [(last.length, sign) for _, sign in self.bars.current.signs]
            last.chords += [(last.length, name) for name in self._coming_chords[:1]]
        if self._strays:
            count = counted(len(self._strays), "stray character")
            self.part.repairs.append(
                doubtful(f"ignored {count}, such as {excerpt(self._strays[0])}")
            )
        self.part.measures = measures
        return self.part

    # Fields

    def _key(self, value: str) -> None:
        field = fields.parse_key(value)
        if field.repair:
            self.part.repairs.append(field.repair)
        self.pitches.change_key(field)
        self._transpose(fields.parse_shifts(value))

    def _transpose(self, shifts: dict[str, int]) -> None:
        """Changes the shifts, and writes down the key that then sounds."""
        self.pitches.change_shifts(shifts)
        field = self.pitches.key_field
        if field.key:
            key = field.key.transposed(self.pitches.shift)
            if field.is_bare:
                sounding = nominal_major(key, self.bars.now, self.trust_in_major)
            else:
                sounding = stated_key(key, self.bars.now)
            earlier = [key for key in self.bars.current.keys if key.onset < sounding.onset]
            self.bars.current.keys = [*earlier, sounding]

    def _label(self, text: str) -> None:
        """People also use P: to print words such as "Fine" or "Coda"."""
        signs = signs_in(text) if len(text) > 1 else ()
        self._coming_signs += signs
        if not signs or signs[0] in (Sign.CODA, Sign.TRIO):
            self.bars.begin_section(text, self.meter)
        self._place_signs()

    def _instruction(self, text: str) -> None:
        propagation = re.match(r"propagate-accidentals\s+(not|octave|pitch)", text)
        if propagation:
            self.pitches.propagation = propagation[1]
        transposition = re.match(r"MIDI[\s=]+transpose\s+([+-]?\d{1,3})", text)
        if transposition:
            self._transpose({"MIDI": int(transposition[1])})

    # Notes and rests

    def _note(self, note: Token) -> None:
        letter = (note.letter, note.octave)
        pitch = self.pitches.sound(note)
        if self._tied and note.sharps is None:  # a tie carries an accidental over the bar line
            pitch = self._tied.get(letter, pitch)
        if note.is_microtone:
            self.part.repairs.append("rounded microtones to semitones")
        length = self._written_length(note)
        if not length:
            return
        if self._stack is not None:
            self._stack.append(Written(pitch, self.bars.now, length))
            self._last_pitches[letter] = pitch
            return
        length = self.rhythm.played(length)
        self.bars.current.notes.append(Written(pitch, self.bars.now, length))
        self._last_pitches = {letter: pitch}
        self._tied = {}
        self._advance(length, notes=1)

    def _written_length(self, token: Token) -> Time:
        if not token.numerator or not token.denominator:
            self.part.repairs.append(doubtful(f"left out {excerpt(token.text)}, of no length"))
            return 0
        return self.rhythm.written(token.numerator, token.denominator)

    def _advance(self, length: Time, notes: int) -> None:
        """Moves on past a note, chord or rest, and gives it the marks that were waiting for it."""
        bars = self.bars
        if self._coming_chords:
            for place, name in enumerate(self._coming_chords):
                offset = bars.now + length * place // len(self._coming_chords)
                bars.current.chords.append((offset, name))
            self._coming_chords = ()
        if self._coming_signs:
            bars.current.signs += [(bars.now, sign) for sign in self._coming_signs]
            self._coming_signs = []
        bars.now += length
        self._last_length = length
        self._last_count = notes

    def _rest(self, rest: Token) -> None:
        if self._stack is not None:
            return
        self._last_pitches = {}
        self._tied = {}
        if rest.text[0] in "zx":
            self._advance(self.rhythm.played(self._written_length(rest)), notes=0)
            return
        for bar in range(rest.numerator):
            if bar:
                self.bars.bar_line("|", self.meter)
            self._advance((self.meter or COMMON_TIME).bar, notes=0)

    def _chord_start(self, _: Token) -> None:
        self._close_stack_left_open()
        self._stack = []
        self._last_pitches = {}

    def _chord_end(self, bracket: Token) -> None:
        """A chord lasts as long as its first note."""
        stack = self._stack
        self._stack = None
        if not stack:
            return
        multiple = Fraction(bracket.numerator or 1, bracket.denominator or 1)
        length = self.rhythm.played(scaled(stack[0].length, multiple))
        ratio = Fraction(length) / stack[0].length
        self.bars.current.notes += [one._replace(length=scaled(one.length, ratio)) for one in stack]
        tied = {note.pitch for note in stack if note.tied}
        self._tied = {
            letter: pitch for letter, pitch in self._last_pitches.items() if pitch in tied
        }
        self._advance(length, notes=len(stack))

    def _close_stack_left_open(self) -> None:
        if self._stack:
            self.part.repairs.append(doubtful("closed a chord whose ] was missing"))
            self._chord_end(Token(Kind.CHORD_END, "]"))
        self._stack = None

    def _old_chord(self, chord: Token) -> None:
        """The first versions of ABC wrote [CEG] as +CEG+."""
        self.take_tokens(tokens_of(f"[{chord.text[1:-1]}]"))

    def _graces(self, graces: Token) -> None:
        """They take no time, but their accidentals last for the bar."""
        for token in tokens_of(graces.text[1:-1]):
            if token.sharps is not None:
                self.pitches.sound(token)
        self.part.repairs.append("left out grace notes")

    def _tie(self, _: Token) -> None:
        if self._stack is not None:
            self._stack[-1:] = [note._replace(tied=True) for note in self._stack[-1:]]
            return
        # A tie may also stand just after the bar line.
        after_bar_line = self.bars.is_empty and self.bars.finished
        notes = (self.bars.finished[-1] if after_bar_line else self.bars.current).notes
        first = len(notes) - self._last_count
        notes[first:] = [note._replace(tied=True) for note in notes[first:]]
        self._tied = dict(self._last_pitches)

    def _tuplet(self, tuplet: Token) -> None:
        self._close_stack_left_open()
        self.rhythm.begin_tuplet(tuplet.text, self.meter)

    def _broken_rhythm(self, signs: Token) -> None:
        if self._stack is not None or not (self.bars.now and self._last_length):
            self._stray(signs)
            return
        ratio = self.rhythm.break_rhythm(signs.text)
        notes = self.bars.current.notes
        first = len(notes) - self._last_count
        notes[first:] = [note._replace(length=scaled(note.length, ratio)) for note in notes[first:]]
        self.bars.now += scaled(self._last_length, ratio) - self._last_length
        self._last_length = 0

    def _overlay(self, sign: Token) -> None:
        """A second voice in the same bar. One that spans several bars is left out."""
        if sign.text != "&":
            self._in_long_overlay = sign.text == "(&"
            self._skipping = False
        elif self._in_long_overlay:
            self._skipping = True
            self.part.repairs.append("left out a second voice that overlays several bars")
        else:
            self._close_stack_left_open()
            self.bars.current.length = max(self.bars.current.length, self.bars.now)
            self.bars.now = 0
            self._last_count = 0

    # Bar lines and marks

    def _bar_line(self, line: Token) -> None:
        self._close_stack_left_open()
        if self._coming_signs:
            self._place_signs()
        self.pitches.new_bar()
        self.bars.bar_line(line.text, self.meter)

    def _ending(self, ending: Token) -> None:
        passes = passes_in(ending.text)
        if passes:
            self.bars.close(self.meter)
            self.bars.begin_ending(passes)
        else:
            self._coming_signs += signs_in(ending.text)

    def _place_signs(self) -> None:
        """Puts down the signs that no note follows in this bar."""
        bars = self.bars
        for sign in self._coming_signs:
            if bars.is_empty and bars.finished and sign not in _SIGNS_AT_A_START:
                bars.finished[-1].signs.append((bars.finished[-1].length, sign))
            else:
                bars.current.signs.append((bars.now, sign))
        self._coming_signs = []

    def _quote(self, token: Token) -> None:
        quote = parse_quote(token.text[1:-1])
        self._coming_signs += quote.signs
        if quote.repair:
            self.part.repairs.append(quote.repair)
        if quote.chords and self._coming_chords:
            self.part.repairs.append(ALTERNATIVES_LEFT_OUT)
        elif quote.chords:
            shift = self.pitches.shift
            self._coming_chords = tuple(transpose_chord(name, shift) for name in quote.chords)

    def _words(self, words: Token) -> None:
        text = words.text[1:-1]
        signs = signs_in(text)
        self._coming_signs += signs
        if not signs:
            self.part.repairs.append(doubtful(f"ignored the word {excerpt(text)} among the notes"))

    def _decoration(self, decoration: Token) -> None:
        self._coming_signs += signs_in(decoration.text)

    def _symbol(self, symbol: Token) -> None:
        self._coming_signs += signs_in(self._symbols.get(symbol.text, ""))

    def _stray(self, stray: Token) -> None:
        """At the start of a bar, a loose colon opens a repeat, and a loose 2 follows one."""
        after_repeat = bool(self.bars.finished and self.bars.finished[-1].times)
        if self.bars.is_empty and stray.text == ":":
            self.bars.open_repeat()
        elif self.bars.is_empty and stray.text == "2" and after_repeat:
            self.bars.begin_ending(frozenset([2]))
        else:
            self._strays.append(stray.text)

    def _pass_over(self, _: Token) -> None:
        pass


_HANDLERS: dict[Kind, Callable[[Voice, Token], None]] = {
    Kind.BAR_LINE: Voice._bar_line,
    Kind.ENDING: Voice._ending,
    Kind.CHORD_START: Voice._chord_start,
    Kind.CHORD_END: Voice._chord_end,
    Kind.QUOTE: Voice._quote,
    Kind.WORDS: Voice._words,
    Kind.OLD_CHORD: Voice._old_chord,
    Kind.DECORATION: Voice._decoration,
    Kind.GRACES: Voice._graces,
    Kind.REST: Voice._rest,
    Kind.TUPLET: Voice._tuplet,
    Kind.OVERLAY: Voice._overlay,
    Kind.TIE: Voice._tie,
    Kind.BROKEN_RHYTHM: Voice._broken_rhythm,
    Kind.PASSED_OVER: Voice._pass_over,
    Kind.SYMBOL: Voice._symbol,
    Kind.STRAY: Voice._stray,
}
