"""Match equity tables: the chance to win a match from each score, before a game begins."""

import hashlib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from rlgames.arrays import Doubles
from rlgames.errors import InputError
from rlgames.games.stakes import LONGEST_MATCH, Stakes
from rlgames.inputs import read_bytes
from rlgames.paths import user_path
from rlgames.search.cube.janowski import no_double_worths

# The opening position's outcomes by `best_2`, as shares of a side's wins: backgammons, gammons and singles.
# Stored matches resume only with the same table, so these stay when `best` changes.
_OPENING_WINS = np.array([0.013, 0.269, 0.718])
# How far the chance of winning has moved when the trailer first doubles, after one turn each: a standard deviation.
_OPENING_SWING = 0.03
_MOST_MEGABYTES = 1
_ROUNDING = 0.011  # some tables are given in whole per cent
_EVEN_GAME = np.array([[*_OPENING_WINS, *_OPENING_WINS[::-1]]]) / 2


@dataclass(frozen=True, eq=False)
class MatchEquities:
    # [is the Crawford game over, points that the player needs, points that the opponent needs]. 0 points is a win.
    table: Doubles
    name: str

    @property
    def longest(self) -> int:
        return len(self.table[0]) - 1

    @property
    def digest(self) -> str:
        return hashlib.sha256(" ".join(f"{chance:.6f}" for chance in self.table.ravel()).encode()).hexdigest()[:16]

    def chance(self, stakes: Stakes) -> float:
        """To win the match, before the game with these stakes."""
        is_crawford_over = min(stakes.away, stakes.opponent_away) == 1 and not stakes.crawford
        return float(self.table[int(is_crawford_over), stakes.away, stakes.opponent_away])

    def require_score(self, away: int) -> None:
        """Compiled code checks no bounds."""
        if away > self.longest:
            raise InputError(f"a side needs {away} points, and {self.name} goes up to {self.longest}")
        if (self.table[0, :away, 1 : away + 1] <= self.table[0, 1 : away + 1, :away]).any():
            raise InputError(f"at some score of a {away}-point match, {self.name} makes a win no better than a loss")


def match_equities(name: str | None) -> MatchEquities:
    """The table `kazaross_xg2`, which None stands for too, or `computed`, or that in a file."""
    if name is None or name == "kazaross_xg2":
        return _kazaross_xg2()
    return _computed() if name == "computed" else _read(name)


@cache
def _kazaross_xg2() -> MatchEquities:
    """Neil Kazaross's table, which is the standard one. The file has its notice."""
    table = _read(str(Path(__file__).with_name("kazaross_xg2.xml")))
    return replace(table, name="the Kazaross XG2 match equity table")


def _empty_table(longest: int) -> Doubles:
    table = np.full((2, longest + 1, longest + 1), 0.5)
    table[:, 0, 1:], table[:, 1:, 0] = 1, 0
    return table


@cache
def _computed() -> MatchEquities:
    """Each score follows from those nearer the end, by an even game with a fully live cube."""
    table = _empty_table(LONGEST_MATCH)
    for away in range(2, LONGEST_MATCH + 1):
        table[1, away, 1] = _after_crawford(table[1, :, 1], away)
        table[1, 1, away] = 1 - table[1, away, 1]
    for away in range(2, LONGEST_MATCH + 1):
        for fewer in range(1, away):
            stakes = Stakes(away=away, opponent_away=fewer, crawford=fewer == 1).rows()
            table[0, away, fewer] = (1 + no_double_worths(table, stakes, _EVEN_GAME, np.ones(1))[0]) / 2
            table[0, fewer, away] = 1 - table[0, away, fewer]
    return MatchEquities(table, "the computed match equity table")


def _after_crawford(chances: Doubles, away: int) -> float:
    """The trailer's chance. The trailer doubles at once, and the leader may pass after a poor start."""
    wins = zip((3, 2, 1), _OPENING_WINS, strict=True)
    if_won = sum(share * chances[max(away - 2 * points, 0)] for points, share in wins)
    swings = np.linspace(-4, 4, 81)
    taken = (0.5 + _OPENING_SWING * swings) * if_won
    return float(np.average(np.minimum(taken, chances[away - 1]), weights=np.exp(-(swings**2) / 2)))


def _read(path: str) -> MatchEquities:
    """A table in GNU Backgammon's XML format, which lists its numbers."""
    try:
        content = read_bytes(user_path(path), _MOST_MEGABYTES)
    except OSError as error:
        advice = "Give kazaross_xg2, computed or a file"
        raise InputError(f"match_equities: cannot read {path}: {error.strerror}. {advice}.") from None
    try:
        root = ElementTree.fromstring(content)
        formula = next((kind for part in root if (kind := part.get("type", "explicit")) != "explicit"), None)
        before, after = ([] if formula else _numbers(root, f"{part}-crawford-table") for part in ("pre", "post"))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"match_equities: {path} is not a table in GNU Backgammon's format: {error}") from None
    if formula:
        raise InputError(
            f"match_equities: {path} gives the parameters of GNU Backgammon's formula {formula!r}, which rlgames does "
            "not compute. Give a table that lists its numbers, such as mec26.xml."
        )
    longest = min(len(before), *map(len, before), len(after[0]), LONGEST_MATCH)
    table, trailers = _empty_table(longest), np.array(after[0][:longest])
    table[0, 1:, 1:] = [row[:longest] for row in before[:longest]]
    table[1, 1:, 1], table[1, 1, 1:] = trailers, 1 - trailers
    if not np.allclose(table + table.transpose(0, 2, 1), 1, 0, _ROUNDING) or not (abs(table - 0.5) <= 0.5).all():
        raise InputError(f"match_equities: in {path}, the two sides' chances at each score must add up to 1")
    if (np.diff(table[0, :, 1:], axis=0) > _ROUNDING).any():
        raise InputError(f"match_equities: in {path}, each point won must raise the chance to win the match")
    return MatchEquities(table, f"the match equity table {path}")


def _numbers(root: ElementTree.Element, tag: str) -> list[list[float]]:
    part = root.find(tag)
    rows = [] if part is None else [[float(cell.text or "") for cell in row] for row in part.iter("row")]
    if not rows or not all(rows):
        raise ValueError(f"it lists no numbers in a <{tag}>")
    return rows
