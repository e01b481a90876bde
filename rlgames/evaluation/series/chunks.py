"""The chunks that a series is cut into, and what its journal keeps of each."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from rlgames import upgrade
from rlgames.compiled.clock import work_time
from rlgames.evaluation.journal import Journal, MisplacedEntry
from rlgames.evaluation.matches.play import CubeScores, Match, Scores
from rlgames.evaluation.matches.seat import Cost
from rlgames.evaluation.series.benchmark import BenchmarkEntry
from rlgames.evaluation.series.decisions import DecisionSampler, Gains
from rlgames.players.loaded import LoadedPlayers

DECISIONS = None  # in place of a row's label, for the games that decisions are sampled from


class Chunk(NamedTuple):
    """Some pairs of games of one row, which are played together."""

    row: str | None
    pairs: range


class Entry(NamedTuple):
    """A finished chunk, as a line of the journal holds it."""

    row: str | None
    pairs: int
    seconds: float  # of CPU time
    found: Scores | Gains
    wall_seconds: float = 0.0  # since the entry before it

    def to_dict(self) -> dict[str, Any]:
        found = _with_lists(self.found)
        if isinstance(self.found, Scores):
            found["costs"] = [asdict(cost) for cost in self.found.costs]
            found["cube"] = self.found.cube and _with_lists(self.found.cube)
            del found["random_turns"]  # the journal's first line has it
        return {key: value for key, value in self._asdict().items() if key != "found"} | found

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        found: Scores | Gains
        if stored["row"] is DECISIONS:
            found = Gains(np.array(stored["gains"], float), stored["cut_off"], stored["trials_cut_off"])
        else:
            player, opponent = (Cost(**cost) for cost in stored["costs"])
            points, luck = np.array(stored["points"]), stored["luck"] and np.array(stored["luck"], float)
            cube = stored["cube"] and CubeScores.from_dict(stored["cube"])
            prints = stored["fingerprints"] and np.array(stored["fingerprints"], np.int64)
            found = Scores(points, (player, opponent), luck, stored["turns"], stored["cut_off"], cube, prints)
        return cls(stored["row"], stored["pairs"], float(stored["seconds"]), found, float(stored["wall_seconds"]))

    def without_turns(self) -> Self:
        if not isinstance(self.found, Scores):
            return self
        cube = self.found.cube._replace(records=None) if self.found.cube else None
        return self._replace(found=self.found._replace(turns=None, cube=cube))


@dataclass(frozen=True)
class ChunkRunner:
    """Plays the chunks of a series, here or on another machine. It holds all that they need, and is pickled."""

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


class ChunkJournal(Journal[Entry | BenchmarkEntry]):
    """Its `entries` are without their turns, which only the file holds. Those of a benchmark come first."""

    def __init__(
        self,
        folder: Path,
        settings: Mapping[str, Any],
        loaded: LoadedPlayers,
        fault_in: Callable[[Entry | BenchmarkEntry], str | None],
        inputs: Mapping[str, Any],
    ) -> None:
        """`fault_in` sees each stored entry in turn, and says what is wrong with one that does not belong there."""

        def read(line: dict[str, Any]) -> Entry | BenchmarkEntry:
            entry = BenchmarkEntry.from_dict(line) if "losses" in line else _played(line).without_turns()
            if fault := fault_in(entry):
                raise MisplacedEntry(fault)
            return entry

        super().__init__(folder, settings, loaded, read, inputs)

    def add(self, entry: Entry | BenchmarkEntry) -> None:
        super().add(entry)
        if isinstance(entry, Entry):
            self.entries[-1] = entry.without_turns()

    @property
    def played(self) -> list[Entry]:
        return [entry for entry in self.entries if isinstance(entry, Entry)]

    @property
    def graded(self) -> list[BenchmarkEntry]:
        return [entry for entry in self.entries if isinstance(entry, BenchmarkEntry)]

    def read(self) -> Iterator[Entry]:
        """The whole entries of a series without a benchmark, one at a time from the file."""
        return map(_played, self.stored())


def _played(line: Mapping[str, Any]) -> Entry:
    return Entry.from_dict(upgrade.journal_line(line))


def _with_lists(found: Scores | CubeScores | Gains) -> dict[str, Any]:
    return {name: each.tolist() if isinstance(each, np.ndarray) else each for name, each in found._asdict().items()}
