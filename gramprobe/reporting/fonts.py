"""The figures' fonts: a small one that is quick to embed, and others for the letters it lacks."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import matplotlib
from fontTools import subset
from matplotlib import font_manager

from gramprobe.messages import caution

_USUAL, _SMALL = "DejaVu Sans", "Gramprobe Sans"
_COMMON_LETTERS = [*range(32, 127), *map(ord, "±×÷−–‘’“”†‡…")]
_NAME_FIELDS = (1, 4, 6, 16)  # Those of a font's names that hold its family's.


@contextmanager
def fonts_for(text: str) -> Iterator[None]:
    """Draw with whichever installed fonts have this text's letters, and say so if none has them."""
    lacking = _lacking(font_manager.findfont(_USUAL), {c for c in set(text) if c.isprintable()})
    families = []
    # Matplotlib's list of fonts is kept on disk, and so may lack one that was just installed.
    for file in sorted(font_manager.findSystemFonts()) if lacking else ():
        # It can't read some fonts, such as those of coloured bitmaps.
        with suppress(OSError, RuntimeError):
            font, left = font_manager.get_font(file), _lacking(file, lacking)
            if left != lacking and "lastresort" not in font.family_name.lower().replace(" ", ""):
                font_manager.fontManager.addfont(file)
                families.append(font.family_name)
                lacking = left
        if not lacking:
            break
    if lacking:
        caution(
            f"No installed font has {' '.join(sorted(lacking)[:5])}, so figures show boxes for them. "
            "Install one, such as Noto, and run `gramprobe report` on the folder."
        )
    _add_small_font()
    chosen: dict[Any, Any] = {"font.family": [_SMALL, _USUAL, *families]}
    log = logging.getLogger(font_manager.__name__)
    log.addFilter(_is_not_about_weight)
    try:
        with matplotlib.rc_context(chosen), warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from")
            yield
    finally:
        log.removeFilter(_is_not_about_weight)


@cache
def _add_small_font() -> TemporaryDirectory[str]:
    """Give matplotlib the usual font's common letters as a font, which lasts as long as the process.

    Each PDF embeds a part of its font, and cutting that from the whole one takes longer than drawing.
    """
    folder = TemporaryDirectory(ignore_cleanup_errors=True)
    options = subset.Options(legacy_kern=True, hinting=False)
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    for weight in ("normal", "bold"):
        whole = font_manager.findfont(font_manager.FontProperties(family=[_USUAL], weight=weight))
        with subset.load_font(str(whole), options) as font:
            cutter = subset.Subsetter(options)
            cutter.populate(unicodes=_COMMON_LETTERS)
            cutter.subset(font)
            for name in (each for each in font["name"].names if each.nameID in _NAME_FIELDS):
                name.string = str(name).replace("DejaVu", "Gramprobe")
            font.save(file := Path(folder.name) / f"{weight}.ttf")
        font_manager.fontManager.addfont(file)
    return folder


def _is_not_about_weight(record: logging.LogRecord) -> bool:
    """Pass every message but that a further font has no bold, which does no harm."""
    return "font weight" not in record.getMessage()


def _lacking(file: str, characters: set[str]) -> set[str]:
    """Give those of the characters that a font's file has no glyph for."""
    font = font_manager.get_font(file)
    return {character for character in characters if not font.get_char_index(ord(character))}
