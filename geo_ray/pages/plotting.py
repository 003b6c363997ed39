"""One look for every plot."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#1f6396", "#c8591b", "#7b8590"
_STYLE: Any = {
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 10.5,
    "grid.color": "#e6e9ec",
    # Names stay text: the browser has the fonts for them, and a dollar sign starts no formula.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "svg.hashsalt": "geo-ray",
}


@contextmanager
def styled(width: float, height: float) -> Iterator[Figure]:
    """In inches."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure((width, height), layout="constrained")


def as_png(figure: Figure) -> bytes:
    figure.savefig(stream := io.BytesIO(), format="png", dpi=200)
    return stream.getvalue()


def as_markup(figure: Figure, caption: str) -> str:
    figure.savefig(stream := io.StringIO(), format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    drawing = stream.getvalue()
    return f"<figure>{drawing[drawing.index('<svg') :]}<figcaption>{caption}</figcaption></figure>"
