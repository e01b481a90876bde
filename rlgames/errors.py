"""The failures that rlgames explains itself, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

__all__ = ["InputError", "RunError"]


class InputError(ValueError):
    """A setting, position or file is wrong. Commands exit with status 2."""


class RunError(RuntimeError):
    """Work that was asked for correctly could not be finished. Commands exit with status 1."""


def cause_of(error: BaseException) -> str:
    """Its message. A `MemoryError` often has none, and never one that says what it is."""
    if isinstance(error, MemoryError):
        return f"out of memory: {error}" if str(error) else "out of memory"
    return str(error) or type(error).__name__


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of the known words, or else all of them."""
    known = list(known)
    lowered = {each.lower(): each for each in known}
    nearest = get_close_matches(word.lower(), lowered, n=1)
    return f"Did you mean {lowered[nearest[0]]}?" if nearest else f"Choose from: {', '.join(known)}."
