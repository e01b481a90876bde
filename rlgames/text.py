"""Users' text, made fit to show."""

import re

# Control characters, those that turn the direction of writing, and those that XML forbids.
# Of the bytes that a file name's encoding could not decode, \udca0 to \udcff are no controls, and pass as they came.
_UNPRINTABLE = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udc9f\udd00-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    r"""The text with each control character written as its escape, such as `\x1b`. Line breaks stay."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    """As `printable`, for a label or a cell, in which a line break is escaped too."""
    return printable(text).replace("\n", r"\n")
