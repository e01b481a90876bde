"""Lines of Pascal Pons' Connect Four test sets: the moves, a space, and the position's score, as in `4453 2`."""

import re

from rlgames.errors import InputError

IGNORED_SCORE = "The number after the moves is read as Pons' score, and ignored. If it is a move, leave out the space."

_SCORE = re.compile(r"[-+−]?(1[0-8]|[0-9])")  # 18 is a win with one's fourth disc
_COLUMNS = re.compile(r"[1-7]+")
_ALSO_TWO_MOVES = ("1 2", "2 1", "6 1", "7 2")  # the first moves whose true score is also a column
_SOLVERS_WORDS = 4  # his solver adds the nodes and the time, or gives a score for each column


def without_score(text: str) -> str | None:
    """The moves of such a line. None if the text holds only moves, as `4453`, `4 4 5 3` and `44 53` do."""
    words = text.split()
    if len(words) < 2 or not _SCORE.fullmatch(words[1]):
        return None
    is_spaced_moves = len(words[0]) <= len(words[1]) and bool(_COLUMNS.fullmatch(words[1]))
    if " ".join(words) in _ALSO_TWO_MOVES or (len(words) >= _SOLVERS_WORDS and not is_spaced_moves):
        raise InputError(
            f"position {text!r} is ambiguous: {words[1]} can be a move or Pons' score. "
            "Write only the moves, with no spaces."
        )
    return words[0] if len(words) == 2 and not is_spaced_moves else None
