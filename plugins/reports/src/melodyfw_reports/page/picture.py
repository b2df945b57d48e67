"""The format `svg`: a melody's notation as one picture, engraved by verovio."""

import verovio
from attrs import evolve

from melodyfw import Melody, UserError, encode, installed

_ONE_LONG_PAGE = {
    "pageHeight": 60000,  # the most that verovio takes
    "adjustPageHeight": True,
    "svgViewBox": True,
    "header": "none",
    "footer": "none",
    "xmlIdChecksum": True,  # in place of random ids, so that a melody always gives the same file
}


def write(melody: Melody, options: object) -> bytes:
    """The melody as SVG. It is an error if it does not fit on one page."""
    if not installed("musicxml"):
        raise UserError("Drawing notation needs the plugin melodyfw-formats.")
    verovio.enableLog(verovio.LOG_OFF)
    engraver = verovio.toolkit()
    engraver.setOptions(_ONE_LONG_PAGE)
    if not engraver.loadData(encode(evolve(melody, name=""), "musicxml").decode()):
        raise UserError("verovio cannot engrave the melody. Write it as musicxml instead.")
    if engraver.getPageCount() > 1:
        raise UserError("The melody is too long for one picture. Write it as musicxml instead.")
    return str(engraver.renderToSVG(1)).encode()
