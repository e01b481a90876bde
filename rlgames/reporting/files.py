"""Tables and figures as the contents of files. Text that a user supplied stays text in each."""

import csv
import io
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rlgames.settings import flatten

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def markdown(table: Sequence[dict[str, str]]) -> str:
    lines = [map(escaped, table[0]), ["---"] * len(table[0]), *(map(escaped, line.values()) for line in table)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def escaped(text: str) -> str:
    """For Markdown."""
    return re.sub(r"([\\|*`<]|\](?=\())", r"\\\1", " ".join(text.split()))


def csv_text(records: Sequence[dict[str, Any]]) -> str:
    """With dotted column names. Text that a spreadsheet would run as a formula gets an apostrophe."""
    lines = [{key: value for key, value in flatten(record).items() if value is not None} for record in records]
    text = io.StringIO()
    writer = csv.DictWriter(text, list({key: None for line in lines for key in line}), lineterminator="\n")
    writer.writeheader()
    for line in lines:
        writer.writerow({k: re.sub(r"^(?=[=+@\t\r-])", "'", v) if isinstance(v, str) else v for k, v in line.items()})
    return text.getvalue()


def new_figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure  # slow to import

    return Figure(figsize=(width, height), layout="constrained")


def png(figure: "Figure", title: str, marks: Sequence[Any], labels: Sequence[str], legend: Any) -> bytes:
    """Add a title, and a legend in the place `legend`."""
    figure.suptitle(title, parse_math=False)
    for text in figure.legend(marks, labels, loc=legend).get_texts():
        text.set_parse_math(False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
