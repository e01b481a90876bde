"""Several players against one opponent on the same dice, as work that can be stopped and resumed."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rlgames.compiled.clock import work_time
from rlgames.evaluation.decisions import DecisionSampler
from rlgames.evaluation.differences import CompareResult, tabulate
from rlgames.evaluation.journal import Journal
from rlgames.evaluation.match import Match, Scores
from rlgames.evaluation.seat import Cost
from rlgames.evaluation.settings import CompareSettings
from rlgames.evaluation.summary import join
from rlgames.own_code import code_digest
from rlgames.parallel import ranges
from rlgames.players.arena import Arena
from rlgames.settings import flatten

_JOURNAL = "chunks.jsonl"
_DECISIONS = None  # in place of a row's label
_FREE_KEYS = ("threads", "out", "device", "evaluator", "trust", "cluster")


class _Chunk(NamedTuple):
    row: str | None
    pairs: range


class Forecast(NamedTuple):
    share: float  # of the work that is done
    cpu_seconds_left: float | None  # None until every row has been timed


@dataclass(frozen=True)
class _Work:
    """Turns a chunk into its line of the journal, here or on another machine."""

    matches: dict[str, Match]
    sampler: DecisionSampler | None

    def __call__(self, chunk: _Chunk) -> dict[str, Any]:
        started = work_time()
        if chunk.row is None:
            assert self.sampler
            found: dict[str, Any] = {"gains": self.sampler.gains(chunk.pairs).tolist()}
            elsewhere = 0.0
        else:
            scores = self.matches[chunk.row].play_pairs(chunk.pairs)
            found = {"points": scores.points.tolist(), "costs": [asdict(cost) for cost in scores.costs]}
            found["luck"] = None if scores.luck is None else scores.luck.tolist()
            elsewhere = sum(cost.cpu_seconds for cost in scores.costs)  # more than this thread's, with a child process
        return {"row": chunk.row, "pairs": len(chunk.pairs), "seconds": max(work_time() - started, elsewhere), **found}


class Comparison:
    def __init__(self, settings: CompareSettings, arena: Arena, folder: Path) -> None:
        self._arena, self._rows, sampler = arena, settings.rows(), None
        judge = settings.judge if settings.luck else None
        matches = {
            label: Match(arena, player, settings.opponent, settings.seed, judge=judge)
            for label, player in self._rows.items()
        }
        chunks = [_Chunk(row, pairs) for row, match in matches.items() for pairs in match.chunks(settings.games)]
        if stand_ins := settings.stand_ins():
            match = Match(arena, *stand_ins, settings.seed, "decisions")
            sampler = DecisionSampler(match, tuple(self._rows.values()), settings.decision_trials)
            sampled = ranges(settings.sampled_games // 2, sampler.chunk_pairs)
            chunks += [_Chunk(_DECISIONS, pairs) for pairs in sampled]
        self.work = _Work(matches, sampler)
        self._pairs = {chunk.row: chunk.pairs.stop for chunk in chunks}
        # All rows advance together, so that each is timed early.
        self._chunks = sorted(chunks, key=lambda chunk: chunk.pairs.start / self._pairs[chunk.row])

        header = {key: value for key, value in flatten(settings.to_dict()).items() if key not in _FREE_KEYS}
        header |= {"device": arena.backend.device, "evaluator": arena.evaluator}
        header |= {f"network {name}": file["weights"] for name, file in arena.sources.items()}
        header |= {f"the code of {name}": file.get("code") for name, file in arena.sources.items()}
        header |= {"the code of the players": code_digest(arena.code)}
        self._journal = Journal(folder / _JOURNAL, header)

    def chunks_left(self) -> list[_Chunk]:
        done = self._totals("pairs")
        return [chunk for chunk in self._chunks if chunk.pairs.start >= done[chunk.row]]

    def record(self, entries: Iterable[dict[str, Any]]) -> Iterator[Forecast]:
        """Save what `work` made of those chunks, in their order, and give a forecast after each."""
        seconds, done = self._totals("seconds"), self._totals("pairs")
        last = time.perf_counter()
        for entry in entries:
            last, before = time.perf_counter(), last
            self._journal.add(entry | {"wall_seconds": last - before})
            seconds[entry["row"]] += entry["seconds"]
            done[entry["row"]] += entry["pairs"]
            if all(done[row] for row in self._pairs):
                total = sum(seconds[row] * pairs / done[row] for row, pairs in self._pairs.items())
                yield Forecast(seconds.total() / total, total - seconds.total())
            else:
                yield Forecast(0.0, None)

    @property
    def wall_seconds(self) -> float:
        """Over all the times that it has run."""
        return self._totals("wall_seconds").total()

    def _totals(self, key: str) -> Counter[str | None]:
        totals: Counter[str | None] = Counter()
        for entry in self._journal.entries:
            totals[entry["row"]] += entry[key]
        return totals

    def result(self) -> CompareResult:
        entries = {row: [entry for entry in self._journal.entries if entry["row"] == row] for row in self._pairs}
        scores = {row: join(map(_scores_of, entries[row])) for row in self._rows}
        gains = np.concatenate([entry["gains"] for entry in entries[_DECISIONS]]) if _DECISIONS in entries else None
        return tabulate(self._rows, scores, gains, self._arena.game.max_points)


def _scores_of(entry: dict[str, Any]) -> Scores:
    player, opponent = (Cost(**cost) for cost in entry["costs"])
    return Scores(np.array(entry["points"]), (player, opponent), np.array(entry["luck"]) if entry["luck"] else None)
