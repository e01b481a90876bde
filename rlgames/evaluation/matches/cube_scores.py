"""What play at stakes adds to the results of a chunk of pairs. In match play, a pair is two whole matches."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from rlgames.arrays import Ints
from rlgames.games.records import Record
from rlgames.games.stakes import CUBES

RESULTS = np.arange(3, -4, -1)  # of one game, for each unit of the cube. 0 is a game that was cut off


class CubeScores(NamedTuple):
    results: Ints  # [pairs, 2, RESULTS]: how many games ended in each way for the player
    match_results: Ints  # [pairs, 2]: 1 where the player won the match and -1 where not, or 0 in money play
    final_cubes: Ints  # [CUBES]: how many games ended on each
    doubles: Ints  # [2]: offered by the player, and by the opponent
    passes: Ints  # [2]
    records: list[list[Record]] | None = None  # the games of each match, or each money game alone, if they are kept

    @classmethod
    def empty(cls, pairs: int, record: bool) -> Self:
        shapes = ((pairs, 2, len(RESULTS)), (pairs, 2), len(CUBES), 2, 2)
        results, winners, cubes, doubles, passes = (np.zeros(shape, np.int64) for shape in shapes)
        return cls(results, winners, cubes, doubles, passes, [[] for _ in range(2 * pairs)] if record else None)

    @classmethod
    def joined(cls, parts: Sequence["CubeScores"]) -> Self:
        results, winners, cubes, doubles, passes, _ = zip(*parts, strict=True)
        return cls(
            np.concatenate(results), np.concatenate(winners), np.sum(cubes, 0), np.sum(doubles, 0), np.sum(passes, 0)
        )

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        results, winners, cubes, doubles, passes = (np.array(stored[name], np.int64) for name in cls._fields[:-1])
        records = stored["records"] and [[Record(*game) for game in games] for games in stored["records"]]
        return cls(results, winners, cubes, doubles, passes, records)

    def to_dict(self) -> dict[str, Any]:
        return {name: each.tolist() if isinstance(each, np.ndarray) else each for name, each in self._asdict().items()}

    @property
    def games_by_cube(self) -> dict[int, int]:
        """How many games ended on each cube that any did."""
        return {int(cube): int(games) for cube, games in zip(CUBES, self.final_cubes, strict=True) if games}

    @property
    def is_match_play(self) -> bool:
        return bool(self.match_results.any())
