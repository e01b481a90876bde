"""The chunks that a series is cut into, and the file that keeps what comes of each.

The file holds a run's settings, and then grows by one line of JSON for each finished chunk. Each line ends with a
`check`: a digest of that line and of all before it. So the first line that is doubled, missing, out of order or altered
shows itself.
"""

import hashlib
import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from rlgames import upgrade
from rlgames.compiled.clock import work_time
from rlgames.errors import InputError
from rlgames.evaluation.matches.play import CubeScores, Match, Scores
from rlgames.evaluation.matches.seat import Cost
from rlgames.evaluation.series.decisions import DecisionSampler, Gains
from rlgames.folders import JOURNAL, naming, read_journal_lines
from rlgames.settings import changes_between

DECISIONS = None  # in place of a row's label, for the games that decisions are sampled from
_FORMAT_VERSION = 3
_SYNC_SECONDS = 10.0  # a killed process loses no line, and a power cut about this much work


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


class _Line(NamedTuple):
    number: int
    content: dict[str, Any]
    check: str  # as it follows from this line and those before it
    is_checked: bool
    end: int  # its place in the file


class Journal:
    def __init__(
        self,
        folder: Path,
        settings: Mapping[str, Any],
        fingerprints: Mapping[str, Any],
        fault_in: Callable[[Entry], str | None],
    ) -> None:
        """Read what is there, which must have been started with the same settings. A torn last line is dropped.

        The `fingerprints` of networks and code must agree too, as far as the file has them. `fault_in` sees each
        entry in turn, and says what is wrong with one that does not belong there.
        """
        self.path = path = folder / JOURNAL
        self.entries: list[Entry] = []  # without their turns, which only the file holds
        self.unchecked = 0  # entries that were read without a check
        self._check, self._synced = "", time.monotonic()
        end = 0
        for line in self._lines():
            if line.number == 1:
                _require_same(line.content, settings, fingerprints)
            else:
                self.entries.append(self._entry(line, fault_in).without_turns())
                self.unchecked += not line.is_checked
            self._check, end = line.check, line.end
        if path.exists() and path.stat().st_size > end:
            os.truncate(path, end)
        if not end:
            self._write({"format_version": _FORMAT_VERSION, **settings, **fingerprints})

    def add(self, entry: Entry) -> None:
        self._write(entry.to_dict())
        self.entries.append(entry.without_turns())

    def read(self) -> Iterator[Entry]:
        """The whole entries, one at a time from the file."""
        return (Entry.from_dict(upgrade.journal_line(line.content)) for line in self._lines() if line.number > 1)

    def _write(self, content: dict[str, Any]) -> None:
        text = _text(content)
        self._check = _digest(self._check + text)
        with naming(self.path), self.path.open("ab") as file:
            file.write(f'{text.removesuffix("}")},"check":"{self._check}"}}\n'.encode())
            if time.monotonic() - self._synced > _SYNC_SECONDS:
                file.flush()
                os.fsync(file.fileno())
                self._synced = time.monotonic()

    def _lines(self) -> Iterator[_Line]:
        check, end, needs_check = "", 0, False
        unchecked: dict[str, int] = {}  # the numbers of lines, by their own digests
        with closing(read_journal_lines(self.path.parent)) as raw_lines:
            for number, raw in enumerate(raw_lines, 1):
                follows_checked = needs_check
                try:
                    content = {**json.loads(raw)}
                except (ValueError, TypeError, RecursionError):
                    raise self._damaged(number, "it is not a JSON object", follows_checked) from None
                stated = content.pop("check", None)
                text = _text(content)
                check, end = _digest(check + text), end + len(raw)
                needs_check = needs_check or stated is not None or (number == 1 and upgrade.has_checksums(content))
                if needs_check and stated != check:
                    cause = "a line is doubled, missing, out of order or altered"
                    raise self._damaged(number, cause, follows_checked)
                if not needs_check and (first := unchecked.setdefault(_digest(text), number)) != number:
                    raise self._damaged(number, f"it repeats line {first}", follows_checked)
                yield _Line(number, content, check, needs_check, end)

    def _entry(self, line: _Line, fault_in: Callable[[Entry], str | None]) -> Entry:
        try:
            entry = Entry.from_dict(upgrade.journal_line(line.content))
            fault = fault_in(entry)
        except (KeyError, TypeError, ValueError, OverflowError):
            fault = "it is not the record of a chunk"
        if fault:
            raise self._damaged(line.number, fault, line.is_checked)
        return entry

    def _damaged(self, number: int, cause: str, is_sound_before: bool) -> InputError:
        if is_sound_before:
            advice = f"To play the rest again, delete line {number} and all after it."
        elif number > 1:
            advice = "The lines before it have no checksums, so the damage may start earlier."
        else:
            advice = "To play all games again, delete the file."
        return InputError(f"resume: {self.path} is damaged at line {number}: {cause}. {advice}")


def _require_same(stored: dict[str, Any], settings: Mapping[str, Any], fingerprints: Mapping[str, Any]) -> None:
    if (version := stored["format_version"]) not in range(1, _FORMAT_VERSION + 1):
        raise InputError(f"resume: the journal has format {version}, and needs a later release of rlgames")
    header = upgrade.journal_header(stored)
    require_unchanged(header, {**settings, **{key: value for key, value in fingerprints.items() if key in header}})


def require_unchanged(before: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    if causes := changes_between(before, now):
        raise InputError(f"resume: a run keeps its settings, networks and code: {causes}")


def _with_lists(found: Scores | CubeScores | Gains) -> dict[str, Any]:
    return {name: each.tolist() if isinstance(each, np.ndarray) else each for name, each in found._asdict().items()}


def _text(content: dict[str, Any]) -> str:
    return json.dumps(content, separators=(",", ":"), check_circular=False)  # which is faster


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
