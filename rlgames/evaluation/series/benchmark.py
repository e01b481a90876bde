"""The rows of a comparison on a benchmark: a file of decisions in which every move has a known loss.

Rollouts of one network answer most decisions together, and then work out each filter's value and each trial only once:
a shallow row's trials are the start of a deep one's. Those follow from the position and the dice alone, so a row still
chooses what it would choose by itself. Its CPU time is taken from the other decisions, which it answers alone.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self, cast

import numpy as np

from rlgames.arrays import Doubles, Ints
from rlgames.compiled.clock import work_time
from rlgames.compiled.streams import stream
from rlgames.errors import InputError
from rlgames.evaluation.matches.seat import Cost, Seat
from rlgames.evaluation.positions.grade import PrScale, answers_of
from rlgames.evaluation.positions.problems import Problem, read_problems
from rlgames.games.batch import bits_by_number
from rlgames.games.contract import Game
from rlgames.parallel import ranges
from rlgames.players import Player, Rollout
from rlgames.players.loaded import LoadedPlayers
from rlgames.players.rollout import RolloutAgent
from rlgames.search.trials import Memo

ALONE_SHARE = 1 / 32  # of the decisions, where rows share their work
FEWEST_ALONE = 150
_TOGETHER = 16  # decisions in a chunk that rows share
_CHOOSING_KEYS = ("candidates", "trials", "drop", "tolerance", "window", "filter_plies")  # which change no trial


class Benchmark(NamedTuple):
    """The decisions that are used. They are in random order, so that their first few are a fair sample too."""

    name: str
    problems: list[Problem]
    numbers: Ints  # of their rows in the file
    size: int  # of the whole file

    @classmethod
    def read(cls, game: Game, name: str, decisions: int | None) -> Self:
        """Which rows are taken depends on no seed, and fewer are among more."""
        problems = read_problems(game, name, "benchmark")
        if not problems[0].has_equities:
            raise InputError(f"benchmark: {name} has scores, and a PR needs the equity that each move loses")
        numbers = bits_by_number(stream(0, "benchmark"), np.arange(len(problems))).argsort(kind="stable")[:decisions]
        taken = [problems[number] for number in numbers]
        if all(each.is_forced for each in taken):
            raise InputError(f"benchmark: every move is forced in the {len(taken):,} decisions taken from {name}")
        return cls(name, taken, numbers, len(problems))


class BenchmarkChunk(NamedTuple):
    """Some decisions, for one row or for several that share their work."""

    rows: tuple[str, ...]
    decisions: range


class BenchmarkEntry(NamedTuple):
    """A finished chunk, as a line of the journal holds it."""

    rows: tuple[str, ...]
    seconds: float  # of CPU time
    losses: Doubles  # [rows, decisions]
    cost: Cost | None  # of a row that was alone
    wall_seconds: float = 0.0  # since the entry before it

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {"losses": self.losses.tolist(), "cost": self.cost and asdict(self.cost)}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        losses, cost = np.array(stored["losses"], float), stored["cost"] and Cost(**stored["cost"])
        return cls(tuple(stored["rows"]), float(stored["seconds"]), losses, cost, float(stored["wall_seconds"]))

    def is_of(self, chunk: BenchmarkChunk) -> bool:
        is_whole = self.losses.shape == (len(chunk.rows), len(chunk.decisions)) and bool(np.isfinite(self.losses).all())
        return self.rows == chunk.rows and is_whole and (self.cost is None) == (len(self.rows) > 1)


@dataclass(frozen=True)
class BenchmarkUse:
    """What the rows were graded on."""

    file: str
    decisions: int
    decisions_in_file: int
    cpu_seconds: float  # that it took in all


class Grades(NamedTuple):
    """What the rows have done on a benchmark."""

    use: BenchmarkUse
    scale: PrScale
    losses: dict[str, Doubles]
    costs: dict[str, Cost]  # of the decisions that each answered alone


def sharing_groups(rows: Mapping[str, Player]) -> list[tuple[str, ...]]:
    """The labels of the rows that share their work, and each other row by itself."""
    groups: dict[object, list[str]] = defaultdict(list)
    for label, row in rows.items():
        groups[(row.checkpoint, row.prune) if isinstance(row, Rollout) and row.base is None else label].append(label)
    return list(map(tuple, groups.values()))


def kind_of_trials(row: Player) -> str:
    """Equal for rollouts whose trials are the same games, cut sooner or later. A trial's last turn is not searched."""
    keys = {key: value for key, value in row.to_dict().items() if key not in _CHOOSING_KEYS}
    if (cut := keys.pop("truncate", None)) is not None:
        keys["searched_turns"] = min(keys["searched_turns"], cut - 1)
    return repr(keys)


@dataclass(frozen=True)
class Grader:
    """Answers the chunks of a benchmark, here or on another machine. It holds all that they need, and is pickled."""

    loaded: LoadedPlayers
    rows: Mapping[str, Player]
    benchmark: Benchmark
    seed: int

    def chunks(self) -> Iterator[BenchmarkChunk]:
        """In the journal's order. All kinds of work advance together, so that the time left can be told early."""
        count = len(self.benchmark.problems)
        alone = min(max(int(count * ALONE_SHARE), FEWEST_ALONE), count)
        kinds = []
        for group in sharing_groups(self.rows):
            stop = alone if len(group) > 1 else count
            kinds += [_spread((row,), 0, stop, self.rows[row].chunk_size) for row in group]
            kinds.append(_spread(group, stop, count, _TOGETHER))
        return (chunk for _, chunk in heapq.merge(*kinds, key=lambda each: each[0]))

    def __call__(self, chunk: BenchmarkChunk) -> BenchmarkEntry:
        started, part = work_time(), slice(chunk.decisions.start, chunk.decisions.stop)
        problems, numbers = self.benchmark.problems[part], self.benchmark.numbers[part]
        rows = {label: self.rows[label] for label in chunk.rows}
        losses, costs = {}, []
        for label, seat in self._seats(rows):
            with seat:
                losses[label] = [each.loss for each in answers_of(seat, problems, numbers, self.seed)]
                costs.append(seat.cost)
        seconds = max(work_time() - started, costs[0].cpu_seconds)  # which is more, with a child process
        cost = costs[0] if len(rows) == 1 else None
        return BenchmarkEntry(chunk.rows, seconds, np.array([losses[label] for label in rows]), cost)

    def _seats(self, rows: Mapping[str, Player]) -> Iterator[tuple[str, Seat]]:
        """Several rows are rollouts that share their work. The dearest come first, since they do the others' too."""
        if len(rows) == 1:
            yield from ((label, Seat(row, self.loaded)) for label, row in rows.items())
            return
        filtered, played = Memo(), defaultdict[str, dict[int | None, Memo]](dict)
        for row in rows.values():
            played[kind_of_trials(row)][cast(Rollout, row).truncate] = Memo()
        for label in sorted(rows, key=lambda label: _extent(cast(Rollout, rows[label])), reverse=True):
            seat = Seat(rows[label], self.loaded)
            cast(RolloutAgent, seat.ask(lambda agent: agent)).share(filtered, played[kind_of_trials(rows[label])])
            yield label, seat

    def grades(self, entries: Sequence[BenchmarkEntry]) -> Grades:
        """From the entries of all its chunks."""
        name, problems, _, size = self.benchmark
        losses, costs = {row: np.zeros(len(problems)) for row in self.rows}, dict.fromkeys(self.rows, Cost())
        for entry, (rows, decisions) in zip(entries, self.chunks(), strict=True):
            for row, found in zip(rows, entry.losses, strict=True):
                losses[row][decisions.start : decisions.stop] = found
                costs[row] += entry.cost or Cost()
        use = BenchmarkUse(name, len(problems), size, sum(entry.seconds for entry in entries))
        return Grades(use, PrScale(self.loaded.game, problems), losses, costs)


def _extent(row: Rollout) -> tuple[float, int, int]:
    return math.inf if row.truncate is None else row.truncate, row.candidates, row.trials


def _spread(rows: tuple[str, ...], start: int, stop: int, size: int) -> Iterator[tuple[float, BenchmarkChunk]]:
    """Each chunk, after the share of these decisions that comes before it."""
    return (((part.start - start) / (stop - start), BenchmarkChunk(rows, part)) for part in ranges(stop, size, start))
