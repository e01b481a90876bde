"""Matches on the same dice, saved chunk by chunk so that they can be stopped and resumed."""

import heapq
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import astuple
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np

from rlgames.arrays import States
from rlgames.evaluation.matches.openings import opening_turns
from rlgames.evaluation.matches.play import Match, Scores
from rlgames.evaluation.matches.results import join
from rlgames.evaluation.matches.starts import shuffled, starts_digest
from rlgames.evaluation.positions.problems import digest_of_problems
from rlgames.evaluation.series.benchmark import BenchmarkChunk, BenchmarkEntry, Grader
from rlgames.evaluation.series.chunks import DECISIONS, Chunk, ChunkJournal, ChunkRunner, Entry
from rlgames.evaluation.series.decisions import DecisionSampler, Gains
from rlgames.evaluation.series.stopping import is_time_to_look
from rlgames.evaluation.settings import SeriesSettings
from rlgames.parallel import ranges
from rlgames.players.loaded import LoadedPlayers
from rlgames.players.player import Player

_BLOCK = 64  # pairs

MapChunks: TypeAlias = Callable[[Callable[[Any], Any], Iterable[Any]], Generator[Any, None, None]]  # on threads or Dask
AnyEntry = TypeVar("AnyEntry", Entry, BenchmarkEntry)


class Forecast(NamedTuple):
    """How far a series has come."""

    share_of_games: float  # that is done
    share_of_time: float
    cpu_seconds_left: float | None  # None until every row has played, and the clock has moved


class Series:
    """One match for each row, all on the same dice and openings. A command's subclass gives their result."""

    def __init__(
        self,
        settings: SeriesSettings,
        loaded: LoadedPlayers,
        folder: Path,
        pairings: Mapping[str, tuple[Player, Player]],
        sampler: DecisionSampler | None = None,
        record: bool = False,
        starts: States | None = None,
        grader: Grader | None = None,
    ) -> None:
        """`pairings` has each row's player and opponent. With `record`, the journal keeps every move.

        A `grader` has the rows answer a benchmark first.
        """
        self.settings, self._loaded, self._sampler = settings, loaded, sampler
        self._grader, self._to_grade = grader, list(grader.chunks()) if grader else []
        self._random_turns = opening_turns(loaded.game, settings.random_turns, pairings.values(), starts is not None)
        rules = (settings.seed, "evaluate", settings.luck_judge, record, self._random_turns, settings.stakes)
        in_order = None if starts is None else shuffled(starts, settings.seed)
        self._matches = {row: Match(loaded, a, b, *rules, in_order) for row, (a, b) in pairings.items()}
        self._runner, self._limit = ChunkRunner(self._matches, sampler), settings.count // 2
        self._pairs: dict[str | None, int] = dict.fromkeys(pairings, self._limit)
        if sampler:
            self._pairs[DECISIONS] = sampler.games // 2
        # A stopping rule looks between blocks of pairs, where all rows have played equally many.
        first, *others = self._matches.values()
        self._block = max(self._limit, 1) if not settings.may_stop_early else _BLOCK if others else first.chunk_pairs
        fixed = settings.fixed() | {"random_turns": self._random_turns}
        table = loaded.match_equities.digest if loaded.match_equities and settings.match_length else None
        inputs = {"match equities": table} | ({} if starts is None else {"the digest of starts": starts_digest(starts)})
        inputs |= {"the digest of benchmark": digest_of_problems(grader.benchmark.problems)} if grader else {}
        due: Iterator[Chunk | BenchmarkChunk] = chain(self._to_grade, self._chunks())
        self.journal = ChunkJournal(folder, fixed, loaded, lambda entry: self._fault_in(entry, next(due, None)), inputs)

    def progress(self) -> float:
        """The share of the way to the answer of a stopping rule. At 1, all rows stop. Without a rule it stays 0."""
        return 0.0

    def grade(self, map_chunks: MapChunks) -> Generator[float, None, None]:
        """Answer and save what is left of a benchmark, before any game. After each chunk, give `share_graded`."""
        if self._grader and (left := self._to_grade[len(self.journal.entries) :]):
            with closing(self._saved(map_chunks(self._grader, left))) as entries:
                yield from (self.share_graded for _ in entries)

    @property
    def share_graded(self) -> float:
        return min(len(self.journal.entries) / len(self._to_grade), 1.0) if self._to_grade else 1.0

    def _saved(self, finished: Generator[AnyEntry, None, None]) -> Generator[AnyEntry, None, None]:
        """Add each entry to the journal, with the time since the one before."""
        last = time.perf_counter()
        with closing(finished):
            for entry in finished:
                last, before = time.perf_counter(), last
                self.journal.add(entry._replace(wall_seconds=last - before))
                yield entry

    def play(self, map_chunks: MapChunks) -> Generator[Forecast, None, None]:
        """Play and save the chunks that are left, in their order, and give a forecast after each."""
        seconds, done = self._totals("seconds"), self._totals("pairs")
        if (self._look(done) or 0) >= 1:
            return
        wanted = None if self.settings.may_stop_early else self._pairs
        left = islice(self._chunks(), len(self.journal.played), None)
        with closing(self._saved(map_chunks(self._runner, left))) as entries:
            for entry in entries:
                seconds[entry.row] += entry.seconds
                done[entry.row] += entry.pairs
                if (progress := self._look(done)) is not None:
                    if progress >= 1:
                        return
                    wanted = {row: min(int(done[row] / max(progress, 1e-9)) + 1, n) for row, n in self._pairs.items()}
                share, spent = sum(done.values()) / sum((wanted or self._pairs).values()), sum(seconds.values())
                if wanted and spent > 0 and all(done.values()):
                    total = max(sum(seconds[row] * pairs / done[row] for row, pairs in wanted.items()), spent)
                    yield Forecast(share, spent / total, total - spent)
                else:
                    yield Forecast(share, 0.0, None)

    @property
    def chunks_to_replay(self) -> dict[int, Chunk]:
        """The saved chunks, by their places in the journal, that lack the fingerprints which tell repeats."""
        saved = enumerate(zip(self.journal.played, self._chunks(), strict=False), len(self._to_grade))
        return {
            place: chunk
            for place, (entry, chunk) in saved
            if not self._loaded.game.has_dice and isinstance(entry.found, Scores) and entry.found.fingerprints is None
        }

    def tell_repeats(self, map_chunks: MapChunks) -> None:
        """Play those chunks again for their fingerprints, before anything else. Their results are kept."""
        entries, lacking = self.journal.entries, self.chunks_to_replay
        for place, again in zip(lacking, map_chunks(self._runner, lacking.values()), strict=True):
            saved, prints = cast(Entry, entries[place]), cast(Scores, again.found).fingerprints
            entries[place] = saved._replace(found=cast(Scores, saved.found)._replace(fingerprints=prints))

    def _look(self, done: Mapping[str | None, float]) -> float | None:
        """The stopping rule's `progress`, or None if it does not look now. A block's last chunk is always a row's."""
        pairs, *others = (int(done[row]) for row in self._matches)
        is_between_blocks = pairs % self._block == 0 and all(each == pairs for each in others)
        if not self.settings.may_stop_early or not is_between_blocks or not is_time_to_look(pairs - self._block, pairs):
            return None
        return None if self.journal.played[-1].row is DECISIONS else self.progress()

    @property
    def share_saved(self) -> float:
        """The share of all its games that the journal holds."""
        return sum(self._totals("pairs").values()) / (sum(self._pairs.values()) or 1)

    @property
    def wall_seconds(self) -> float:
        """The time that it has taken, over all the times that it has run."""
        return sum(entry.wall_seconds for entry in self.journal.entries)

    def scores(self, row: str) -> Scores:
        """The results of all the games that this row has played."""
        found = (entry.found for entry in self.journal.played if entry.row == row)
        joined = join(each for each in found if isinstance(each, Scores))
        return joined._replace(random_turns=self._random_turns, may_redouble=self._matches[row].may_redouble)

    def gains(self) -> Gains:
        """What all the sampled decisions have shown."""
        parts = (entry.found for entry in self.journal.played if isinstance(entry.found, Gains))
        gains, cut_off, trials_cut_off = zip(*parts, strict=True)
        return Gains(np.concatenate(gains), sum(cut_off), sum(trials_cut_off))

    def _totals(self, field: str) -> dict[str | None, float]:
        totals = dict.fromkeys(self._pairs, 0.0)
        for entry in self.journal.played:
            totals[entry.row] += getattr(entry, field)
        return totals

    def _chunks(self) -> Iterator[Chunk]:
        """All chunks, in the journal's order. The rows advance together, so that each is timed early."""
        for block in ranges(self._limit, self._block):
            rows = [self._chunks_of(row, block) for row in self._pairs]
            if self.settings.may_stop_early and self._sampler:
                yield from rows.pop()
            yield from heapq.merge(*rows, key=lambda chunk: chunk.pairs.start / self._pairs[chunk.row])

    def _chunks_of(self, row: str | None, block: range) -> Iterator[Chunk]:
        if row is not None:
            return (Chunk(row, pairs) for pairs in ranges(block.stop, self._matches[row].chunk_pairs, block.start))
        assert self._sampler
        sampled = self._pairs[row]
        if self._sampler.keeps_in_step:
            start, stop = (sampled * end // self._limit for end in (block.start, block.stop))
        else:
            start, stop = (sampled if block.start else 0), sampled
        return (Chunk(row, pairs) for pairs in ranges(stop, self._sampler.chunk_pairs, start))

    def _fault_in(self, entry: Entry | BenchmarkEntry, due: Chunk | BenchmarkChunk | None) -> str | None:
        """What shows, even without a checksum, that an entry is not that of the chunk which is due."""
        if due is None:
            return "it comes after the last chunk"
        if isinstance(entry, BenchmarkEntry) or isinstance(due, BenchmarkChunk):
            is_due = isinstance(entry, BenchmarkEntry) and isinstance(due, BenchmarkChunk) and entry.is_of(due)
            return None if is_due else "it is not the part of the benchmark that belongs there"
        if (entry.row, entry.pairs) != (due.row, len(due.pairs)):
            return f"it holds {_described(entry.row, entry.pairs)}, where {_described(due.row, len(due.pairs))} belong"
        return None if self._is_possible(entry) else "it holds figures that its games cannot have given"

    def _is_possible(self, entry: Entry) -> bool:
        found = entry.found
        if isinstance(found, Gains):
            return _fits(found.gains, (entry.pairs, len(self._matches)))
        assert entry.row is not None
        match = self._matches[entry.row]
        is_cubeless = match.stakes is None
        luck_shape = (entry.pairs, 2, self._loaded.game.outcomes.count + (not is_cubeless))
        return (
            _fits(found.points, (entry.pairs, 2))
            and is_cubeless == (found.cube is None)
            and (not is_cubeless or bool(np.isin(found.points, [0, *self._loaded.game.outcomes.points]).all()))
            and (found.luck is None if match.judge is None else _fits(found.luck, luck_shape))
            and (found.fingerprints is None or _fits(found.fingerprints, (entry.pairs, 2)))
            and all(np.isfinite(astuple(cost)).all() for cost in found.costs)
        )


def _fits(figures: Any, shape: tuple[int, ...]) -> bool:
    return np.shape(figures) == shape and bool(np.isfinite(figures).all())


def _described(row: str | None, pairs: int) -> str:
    return f"{pairs} pairs of " + ("sampled games" if row is None else f"the row {row!r}")
