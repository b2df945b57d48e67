"""A melody as a notebook shows it: notation and a player, with no script and nothing to fetch."""

from base64 import b64encode

from attrs import evolve

from melodyfw.display import html_block, html_text
from melodyfw.errors import UserError, counted
from melodyfw.files.objects import written
from melodyfw.files.text import format_notes
from melodyfw.music.batch import Melodies
from melodyfw.music.melody import Melody
from melodyfw.music.time import QUARTER
from melodyfw.plugins.registry import Registry
from melodyfw.plugins.specs import Format

# The notebook's file holds the picture and the sound, and a minute of sound takes 3.5 MB of it.
_MOST_SECONDS = 60
_MOST_NOTES = 256
_USUAL_TEMPO = 120


def melody_html(melody: Melody) -> str:
    """Its name, its notation and a player. A long melody is cut short, and the caption says so."""
    shown = _opening(melody)
    facts = [melody.name, melody.key, melody.meter, counted(len(melody.notes), "note")]
    caption = ", ".join(str(fact) for fact in facts if fact)
    if shown.notes != melody.notes:
        caption += f" (the first {len(shown.notes):,} are shown)"
    parts = [_paragraph(caption)]
    if shown.notes:
        registry = Registry()
        parts += [_notation(shown, registry), _player(shown, registry)]
    return html_block(parts)


def _opening(melody: Melody) -> Melody:
    end = round(_MOST_SECONDS / 60 * (melody.tempo or _USUAL_TEMPO) * QUARTER)
    end += -end % QUARTER  # a cut within a beat would leave a length that has no notation
    if len(melody.notes) > _MOST_NOTES:
        end = min(end, melody.notes[_MOST_NOTES].onset)
    chords = tuple(chord for chord in melody.chords if chord.onset < end)
    return evolve(Melodies.of(melody).until(end)[0], chords=chords)


def _notation(melody: Melody, registry: Registry) -> str:
    """As an image, so that nothing in the drawing can act on the page."""
    try:
        source = _data_url(melody, "svg", "image/svg+xml", "melodyfw-reports", registry)
    except UserError as error:
        return _paragraph(format_notes(melody)) + _paragraph(f"There is no notation. {error}")
    style = "display: block; width: 100%; max-width: 50em; background: white"
    return f'<img src="{source}" alt="The melody in notation" style="{style}">'


def _player(melody: Melody, registry: Registry) -> str:
    try:
        source = _data_url(melody, "wav", "audio/wav", "melodyfw-formats", registry)
    except UserError as error:
        return _paragraph(f"There is no player. {error}")
    return f'<audio controls src="{source}"></audio>'


def _data_url(melody: Melody, format: str, media_type: str, plugin: str, registry: Registry) -> str:
    if not any(spec.name == format for spec in registry.all(Format)):
        raise UserError(f"It needs the plugin {plugin}.")
    return f"data:{media_type};base64,{b64encode(written(melody, format, registry)).decode()}"


def _paragraph(text: str) -> str:
    return f"<p>{html_text(text)}</p>"
