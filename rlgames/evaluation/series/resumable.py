"""Matches on the same dice, saved chunk by chunk so that they can be stopped and resumed."""

import heapq
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import astuple
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rlgames.evaluation.matches.openings import opening_turns
from rlgames.evaluation.matches.play import Match, Scores
from rlgames.evaluation.matches.results import join
from rlgames.evaluation.series.chunks import DECISIONS, Chunk, Entry, Work
from rlgames.evaluation.series.decisions import Sampled
from rlgames.evaluation.series.journal import Journal, header_of
from rlgames.evaluation.series.stopping import is_time_to_look
from rlgames.evaluation.settings import SeriesSettings, StakesSettings
from rlgames.folders import read_result
from rlgames.games.stakes import Stakes
from rlgames.models.backend import is_available
from rlgames.own_code import code_digest
from rlgames.parallel import ranges
from rlgames.players.loaded import LoadedPlayers
from rlgames.players.player import Player

JOURNAL = "chunks.jsonl"
_NETWORK = "network "  # before its name, in a journal's first line
_BLOCK = 64  # pairs


class Forecast(NamedTuple):
    share_of_games: float  # that is done
    share_of_time: float
    cpu_seconds_left: float | None  # None until every row has played, and the clock has moved


class Sampling(NamedTuple):
    """The games of a decision sampler."""

    games: int = 0
    is_fixed: bool = True  # or else it keeps in step with the rows, and stops when they do


_NO_SAMPLING = Sampling()


def matches_of(
    settings: SeriesSettings, loaded: LoadedPlayers, pairings: Mapping[str, tuple[Player, Player]], record: bool = False
) -> dict[str, Match]:
    """A match for each row's player and opponent. All have the same dice and the same openings."""
    random_turns = opening_turns(loaded.game, settings.random_turns, pairings.values())
    rules = (settings.luck_judge, record, random_turns, starting_stakes(settings))
    return {row: Match(loaded, a, b, settings.seed, "evaluate", *rules) for row, (a, b) in pairings.items()}


def starting_stakes(settings: StakesSettings) -> Stakes | None:
    away = settings.match_length or 0
    return Stakes(away=away, opponent_away=away, jacoby=settings.jacoby) if settings.cube else None


class Series:
    def __init__(
        self,
        work: Work,
        settings: SeriesSettings,
        loaded: LoadedPlayers,
        folder: Path,
        sampling: Sampling = _NO_SAMPLING,
        rule: Callable[[], float] | None = None,
    ) -> None:
        """Each of `work`'s matches is a row. A `rule` gives the share that is done, and at 1 ends them all early."""
        self.work, self._game, self._sampling, self._rule = work, loaded.game, sampling, rule
        self._limit = settings.count // 2
        self._pairs: dict[str | None, int] = dict.fromkeys(work.matches, self._limit)
        if work.sampler:
            self._pairs[DECISIONS] = sampling.games // 2
        # A rule looks between blocks of pairs, where all rows have played equally many.
        first, *others = work.matches.values()
        self._block = self._limit if rule is None else _BLOCK if others else first.chunk_pairs
        self.random_turns = first.random_turns
        fixed = settings.fixed() | {"random_turns": self.random_turns or None} | _route_to_keep(loaded, folder)
        table = loaded.match_equities.digest if loaded.match_equities and settings.match_length else None
        plan = self._chunks()
        self.journal = Journal(
            folder / JOURNAL,
            fixed,
            network_fingerprints(loaded.sources) | code_fingerprints(loaded) | {"match equities": table},
            lambda entry: self._fault_in(entry, next(plan, None)),
        )
        self.to_replay = {  # by their places in the journal: chunks that were saved before games had fingerprints
            place: chunk
            for place, (entry, chunk) in enumerate(zip(self.journal.entries, self._chunks(), strict=False))
            if not loaded.game.has_dice and isinstance(entry.found, Scores) and entry.found.fingerprints is None
        }

    def add_fingerprints(self, replayed: Iterable[Entry]) -> None:
        """Tell the repeats in the chunks `to_replay`, from what `work` made of them again. Their results are kept."""
        for place, again in zip(self.to_replay, replayed, strict=True):
            entry = self.journal.entries[place]
            assert isinstance(entry.found, Scores)
            assert isinstance(again.found, Scores)
            found = entry.found._replace(fingerprints=again.found.fingerprints)
            self.journal.entries[place] = entry._replace(found=found)
        self.to_replay = {}

    def chunks_left(self) -> Iterator[Chunk]:
        if (self._look(self._totals("pairs")) or 0) >= 1:
            return iter(())
        return islice(self._chunks(), len(self.journal.entries), None)

    def record(self, entries: Iterator[Entry]) -> Iterator[Forecast]:
        """Save what `work` made of those chunks, in their order, and give a forecast after each."""
        seconds, done = self._totals("seconds"), self._totals("pairs")
        last, wanted = time.perf_counter(), None if self._rule else self._pairs
        for entry in entries:
            last, before = time.perf_counter(), last
            self.journal.add(entry._replace(wall_seconds=last - before))
            seconds[entry.row] += entry.seconds
            done[entry.row] += entry.pairs
            if (by_rule := self._look(done)) is not None:
                if by_rule >= 1:
                    return
                wanted = {row: min(int(done[row] / max(by_rule, 1e-9)) + 1, most) for row, most in self._pairs.items()}
            share, spent = sum(done.values()) / sum((wanted or self._pairs).values()), sum(seconds.values())
            if wanted and spent > 0 and all(done.values()):
                total = max(sum(seconds[row] * pairs / done[row] for row, pairs in wanted.items()), spent)
                yield Forecast(share, spent / total, total - spent)
            else:
                yield Forecast(share, 0.0, None)

    def _look(self, done: Mapping[str | None, float]) -> float | None:
        """What the rule says, if it looks now. A block's last chunk is always a row's."""
        pairs, *others = (int(done[row]) for row in self.work.matches)
        is_between_blocks = pairs % self._block == 0 and all(each == pairs for each in others)
        if self._rule is None or not is_between_blocks or not is_time_to_look(pairs - self._block, pairs):
            return None
        return None if self.journal.entries[-1].row is DECISIONS else self._rule()

    @property
    def share_saved(self) -> float:
        """Of all games."""
        return sum(self._totals("pairs").values()) / sum(self._pairs.values())

    @property
    def wall_seconds(self) -> float:
        """Over all the times that it has run."""
        return sum(self._totals("wall_seconds").values())

    def scores(self, row: str) -> Scores:
        assert not self.to_replay
        found = (entry.found for entry in self.journal.entries if entry.row == row)
        joined = join(each for each in found if isinstance(each, Scores))
        return joined._replace(random_turns=self.random_turns, may_redouble=self.work.matches[row].may_redouble)

    def sampled(self) -> Sampled:
        parts = (entry.found for entry in self.journal.entries if isinstance(entry.found, Sampled))
        gains, cut_off, trials_cut_off = zip(*parts, strict=True)
        return Sampled(np.concatenate(gains), sum(cut_off), sum(trials_cut_off))

    def _totals(self, field: str) -> dict[str | None, float]:
        totals = dict.fromkeys(self._pairs, 0.0)
        for entry in self.journal.entries:
            totals[entry.row] += getattr(entry, field)
        return totals

    def _chunks(self) -> Iterator[Chunk]:
        """In the journal's order. All rows advance together, so that each is timed early."""
        for block in ranges(self._limit, self._block):
            rows = [self._chunks_of(row, block) for row in self._pairs]
            if self._rule and self.work.sampler:
                yield from rows.pop()
            yield from heapq.merge(*rows, key=lambda chunk: chunk.pairs.start / self._pairs[chunk.row])

    def _chunks_of(self, row: str | None, block: range) -> Iterator[Chunk]:
        if row is not None:
            return (Chunk(row, pairs) for pairs in ranges(block.stop, self.work.matches[row].chunk_pairs, block.start))
        assert self.work.sampler
        sampled = self._pairs[row]
        if self._sampling.is_fixed:
            start, stop = (sampled if block.start else 0), sampled
        else:
            start, stop = (sampled * end // self._limit for end in (block.start, block.stop))
        return (Chunk(row, pairs) for pairs in ranges(stop, self.work.sampler.chunk_pairs, start))

    def _fault_in(self, entry: Entry, due: Chunk | None) -> str | None:
        """What shows, even without a checksum, that an entry is not that of the chunk which is due."""
        if due is None:
            return "it comes after the last chunk"
        if (entry.row, entry.pairs) != (due.row, len(due.pairs)):
            return f"it holds {_described(entry.row, entry.pairs)}, where {_described(due.row, len(due.pairs))} belong"
        return None if self._is_possible(entry) else "it holds figures that its games cannot have given"

    def _is_possible(self, entry: Entry) -> bool:
        found = entry.found
        if isinstance(found, Sampled):
            return _fits(found.gains, (entry.pairs, len(self.work.matches)))
        assert entry.row is not None
        match = self.work.matches[entry.row]
        is_cubeless = match.stakes is None
        luck_shape = (entry.pairs, 2, self._game.outcomes.count + (not is_cubeless))
        return (
            _fits(found.points, (entry.pairs, 2))
            and is_cubeless == (found.cube is None)
            and (not is_cubeless or bool(np.isin(found.points, [0, *self._game.outcomes.points]).all()))
            and (found.luck is None if match.judge is None else _fits(found.luck, luck_shape))
            and (found.fingerprints is None or _fits(found.fingerprints, (entry.pairs, 2)))
            and all(np.isfinite(astuple(cost)).all() for cost in found.costs)
        )


def networks_of_series(folder: Path) -> dict[str, str]:
    """The digests, by name, of the networks that its games were played with.

    A file that cannot be read adds none here: what is wrong with it is reported when the series is opened.
    """
    weights: dict[str, str] = {}
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        weights |= {name: source["weights"] for name, source in read_result(folder)["checkpoints"].items()}
    header = header_of(folder / JOURNAL)
    return weights | {key.removeprefix(_NETWORK): value for key, value in header.items() if key.startswith(_NETWORK)}


def device_of_series(folder: Path) -> str | None:
    """That on which its first games were played, if it has begun."""
    device = header_of(folder / JOURNAL).get("device")
    return device if isinstance(device, str) else None


def _route_to_keep(loaded: LoadedPlayers, folder: Path) -> dict[str, Any]:
    """The device and evaluator for a journal's first line. A series leaves its device only where that is gone."""
    route, began_on = {"device": loaded.backend.device, "evaluator": loaded.evaluator}, device_of_series(folder)
    if began_on is None or began_on == loaded.backend.device or is_available(began_on):
        return route
    header = header_of(folder / JOURNAL)
    return {key: header.get(key) for key in route}


def network_fingerprints(sources: Mapping[str, Mapping[str, str]]) -> dict[str, str | None]:
    """Of the weights and any own code of the loaded networks."""
    weights = {_NETWORK + name: source["weights"] for name, source in sources.items()}
    return weights | {f"the code of {name}": source.get("code") for name, source in sources.items()}


def code_fingerprints(loaded: LoadedPlayers) -> dict[str, str | None]:
    """Of a user's players and game."""
    code = {f"the code of {name}": code_digest([name]) for name in (*loaded.code, *loaded.game.own_code)}
    return code | {"the code of the players": code_digest(loaded.code)}


def _fits(figures: Any, shape: tuple[int, ...]) -> bool:
    return np.shape(figures) == shape and bool(np.isfinite(figures).all())


def _described(row: str | None, pairs: int) -> str:
    return f"{pairs} pairs of " + ("sampled games" if row is None else f"the row {row!r}")
