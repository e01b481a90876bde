"""The chunks that matches and comparisons are cut into, and what comes of each."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from rlgames.compiled.clock import work_time
from rlgames.evaluation.matches.cube_scores import CubeScores
from rlgames.evaluation.matches.play import Match, Scores
from rlgames.evaluation.matches.seat import Cost
from rlgames.evaluation.series.decisions import DecisionSampler, Sampled

DECISIONS = None  # in place of a row's label


class Chunk(NamedTuple):
    row: str | None
    pairs: range


class Entry(NamedTuple):
    """A finished chunk."""

    row: str | None
    pairs: int
    seconds: float  # of CPU time
    found: Scores | Sampled
    wall_seconds: float = 0.0  # since the entry before it

    def to_dict(self) -> dict[str, Any]:
        found = {key: _plain(value) for key, value in self.found._asdict().items()}
        if isinstance(self.found, Scores):
            found["costs"] = [asdict(cost) for cost in self.found.costs]
            found["cube"] = self.found.cube and self.found.cube.to_dict()
            del found["random_turns"]  # the journal's first line has it
        return {
            "row": self.row,
            "pairs": self.pairs,
            "seconds": self.seconds,
            "wall_seconds": self.wall_seconds,
        } | found

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """Earlier releases stored no fingerprints, and the first neither turns nor counts of cut-off games."""
        found: Scores | Sampled
        if stored["row"] is DECISIONS:
            found = Sampled(np.array(stored["gains"], float), stored.get("cut_off", 0), stored.get("trials_cut_off", 0))
        else:
            player, opponent = (Cost(**cost) for cost in stored["costs"])
            luck = None if stored["luck"] is None else np.array(stored["luck"], float)
            points = np.array(stored["points"])
            cube = CubeScores.from_dict(stored["cube"]) if stored.get("cube") else None
            prints = np.array(stored["fingerprints"], np.int64) if stored.get("fingerprints") else None
            turns, cut_off = stored.get("turns"), stored.get("cut_off", 0)
            found = Scores(points, (player, opponent), luck, turns, cut_off, cube, prints)
        return cls(stored["row"], stored["pairs"], float(stored["seconds"]), found, float(stored["wall_seconds"]))

    def without_turns(self) -> Self:
        if not isinstance(self.found, Scores):
            return self
        cube = self.found.cube._replace(records=None) if self.found.cube else None
        return self._replace(found=self.found._replace(turns=None, cube=cube))


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else value


@dataclass(frozen=True)
class Work:
    """Plays a chunk, here or on another machine."""

    matches: Mapping[str, Match]  # by row
    sampler: DecisionSampler | None = None

    def __call__(self, chunk: Chunk) -> Entry:
        started = work_time()
        if chunk.row is None:
            assert self.sampler
            sampled = self.sampler.sample(chunk.pairs)
            return Entry(chunk.row, len(chunk.pairs), work_time() - started, sampled)
        scores = self.matches[chunk.row].play_pairs(chunk.pairs)
        players = sum(cost.cpu_seconds for cost in scores.costs)  # more than this thread's, with a child process
        return Entry(chunk.row, len(chunk.pairs), max(work_time() - started, players), scores)
