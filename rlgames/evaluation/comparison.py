"""Several players against one opponent on the same dice, as work that can be stopped and resumed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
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
from rlgames.parallel import map_chunks, ranges
from rlgames.players.arena import Arena
from rlgames.settings import flatten

_JOURNAL = "chunks.jsonl"
_DECISIONS = None  # in place of a row's label
_FREE_KEYS = ("threads", "out", "device", "evaluator")


class _Chunk(NamedTuple):
    row: str | None
    pairs: range


class Forecast(NamedTuple):
    share: float  # of the work that is done
    seconds_left: float | None  # None until every row has been timed


class Comparison:
    def __init__(self, settings: CompareSettings, arena: Arena, folder: Path) -> None:
        self._settings, self._arena, self._rows = settings, arena, settings.rows()
        judge = settings.judge if settings.luck else None
        self._matches = {
            label: Match(arena, player, settings.opponent, settings.seed, judge=judge)
            for label, player in self._rows.items()
        }
        chunks = [_Chunk(row, pairs) for row, match in self._matches.items() for pairs in match.chunks(settings.games)]
        if stand_ins := settings.stand_ins():
            match = Match(arena, *stand_ins, settings.seed, "decisions")
            self._sampler = DecisionSampler(match, tuple(self._rows.values()), settings.decision_trials)
            sampled = ranges(settings.sampled_games // 2, self._sampler.chunk_pairs)
            chunks += [_Chunk(_DECISIONS, pairs) for pairs in sampled]
        self._pairs = {chunk.row: chunk.pairs.stop for chunk in chunks}
        # All rows advance together, so that each is timed early.
        self._chunks = sorted(chunks, key=lambda chunk: chunk.pairs.start / self._pairs[chunk.row])

        header = {key: value for key, value in flatten(settings.to_dict()).items() if key not in _FREE_KEYS}
        header |= asdict(arena.backend) | {f"network {name}": file["weights"] for name, file in arena.sources.items()}
        self._journal = Journal(folder / _JOURNAL, header)

    def run(self, threads: int) -> Iterator[Forecast]:
        """Do the chunks that the journal lacks, and give a forecast after each."""
        threads = self._arena.threads_for((*self._rows.values(), self._settings.opponent), threads)
        seconds: Counter[str | None] = Counter()
        done: Counter[str | None] = Counter()

        def count(entry: dict[str, Any]) -> None:
            seconds[entry["row"]] += entry["seconds"]
            done[entry["row"]] += entry["pairs"]

        for entry in self._journal.entries:
            count(entry)
        left = [chunk for chunk in self._chunks if chunk.pairs.start >= done[chunk.row]]
        for entry in map_chunks(self._work, left, threads):
            self._journal.add(entry)
            count(entry)
            if all(done[row] for row in self._pairs):
                total = sum(seconds[row] * pairs / done[row] for row, pairs in self._pairs.items())
                yield Forecast(seconds.total() / total, (total - seconds.total()) / threads)
            else:
                yield Forecast(0.0, None)

    def result(self) -> CompareResult:
        entries = {row: [entry for entry in self._journal.entries if entry["row"] == row] for row in self._pairs}
        scores = {row: join(map(_scores_of, entries[row])) for row in self._rows}
        gains = np.concatenate([entry["gains"] for entry in entries[_DECISIONS]]) if _DECISIONS in entries else None
        return tabulate(self._rows, scores, gains, self._arena.game.max_points)

    def _work(self, chunk: _Chunk) -> dict[str, Any]:
        started = work_time()
        if chunk.row is None:
            found: dict[str, Any] = {"gains": self._sampler.gains(chunk.pairs).tolist()}
            elsewhere = 0.0
        else:
            points, costs, luck = self._matches[chunk.row].play_pairs(chunk.pairs)
            found = {"points": points.tolist(), "costs": [asdict(cost) for cost in costs]}
            found["luck"] = None if luck is None else luck.tolist()
            elsewhere = sum(cost.cpu_seconds for cost in costs)  # more than this thread's, with a child process
        return {"row": chunk.row, "pairs": len(chunk.pairs), "seconds": max(work_time() - started, elsewhere), **found}


def _scores_of(entry: dict[str, Any]) -> Scores:
    player, opponent = (Cost(**cost) for cost in entry["costs"])
    return Scores(np.array(entry["points"]), (player, opponent), np.array(entry["luck"]) if entry["luck"] else None)
