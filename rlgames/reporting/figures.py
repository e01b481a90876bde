"""What all figures share: colours, legends beside the data, and their files."""

import io
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlgames.folders import write_atomically
from rlgames.stats import Estimate
from rlgames.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which the colour-blind can tell apart. Their yellow is too faint on white.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS, _LINES = "os^DvP<X>h", ("-", "--", ":", "-.")
_FOR_PAPERS = {"pdf.fonttype": 42, "svg.fonttype": "none"}  # journals refuse Type 3 fonts
_SAVING = threading.RLock()  # all threads share matplotlib's settings
PPG = "points per game"


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def marker(number: int) -> str:
    return _MARKERS[number % len(_MARKERS)]


def line_style(number: int) -> str:
    """The style of the line with this number, which changes when the colours come round again."""
    return _LINES[number // len(_COLOURS) % len(_LINES)]


def plain(text: str) -> str:
    """A user's text, which matplotlib must not take for mathematics, and which must not break an SVG file."""
    return printable(text).encode(errors="backslashreplace").decode().replace("$", r"\$")


def new_figure(width: float, height: float, title: str) -> "Figure":
    """An empty figure of this size, in inches."""
    from matplotlib.figure import Figure  # slow to import

    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(plain(title))
    return figure


def add_legend(figure: "Figure", marks: Sequence[Any], labels: Sequence[str], place: Any, columns: int = 1) -> None:
    """Add a legend at a `place` outside the axes, where it covers no data."""
    figure.legend(marks, list(map(plain, labels)), loc=place, ncols=columns, frameon=False)


def error_bars(estimates: Sequence[Estimate]) -> list[list[float]]:
    return [[each.mean - each.low for each in estimates], [each.high - each.mean for each in estimates]]


def bar_figure(title: str, measure: str, labels: Sequence[str], values: Sequence[Estimate | float]) -> "Figure":
    """A mark for each label, from the top down, with its interval if it has one."""
    figure = new_figure(7, 1.3 + 0.3 * len(labels), title)
    estimates = [each if isinstance(each, Estimate) else Estimate(each, each, each) for each in values]
    axes, places = figure.subplots(), range(len(labels))
    axes.errorbar([each.mean for each in estimates], places, xerr=error_bars(estimates), fmt="o", color=colour(0))
    axes.set_yticks(places, list(map(plain, labels)))
    axes.set(xlabel=measure, ylim=(len(labels) - 0.5, -0.5))
    axes.grid(alpha=0.3)
    return figure


def save_figure(figure: "Figure", path: Path) -> bytes:
    """Write it to `path`, which is a PNG, and beside that as PDF and SVG. Returns the PNG."""
    import matplotlib

    contents = {}
    with _SAVING, matplotlib.rc_context(_FOR_PAPERS):  # type: ignore[arg-type]
        for kind in ("png", "pdf", "svg"):
            figure.savefig(picture := io.BytesIO(), format=kind, dpi=150)
            figure.set_layout_engine("none")  # once is enough, and it is slow
            contents[kind] = picture.getvalue()
            write_atomically(path.with_suffix(f".{kind}"), contents[kind])
    return contents["png"]
