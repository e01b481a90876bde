"""The file that keeps a run's finished chunks of work, so that it can be stopped and resumed.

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
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from rlgames import upgrade
from rlgames.errors import InputError
from rlgames.folders import JOURNAL, naming, read_journal_header, read_journal_lines
from rlgames.models.backend import is_available
from rlgames.own_code import code_digest
from rlgames.players.loaded import LoadedPlayers
from rlgames.settings import changes_between

_FORMAT_VERSION = 3
_SYNC_SECONDS = 10.0  # a killed process loses no line, and a power cut about this much work


class Storable(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


Entry = TypeVar("Entry", bound=Storable)


class MisplacedEntry(Exception):
    """A line is not that of the chunk which is due. The message is a clause that begins with "it"."""


class _Line(NamedTuple):
    number: int
    content: dict[str, Any]
    check: str  # as it follows from this line and those before it
    is_checked: bool
    end: int  # its place in the file


class Journal(Generic[Entry]):
    def __init__(
        self,
        folder: Path,
        settings: Mapping[str, Any],
        loaded: LoadedPlayers,
        read: Callable[[dict[str, Any]], Entry],
        inputs: Mapping[str, Any],
    ) -> None:
        """Read what is there, which must have been started with the same settings. A torn last line is dropped.

        The device, the networks, the code and the digests of other `inputs` must agree too, as far as the file has
        them. `read` makes an entry of each line in turn. It may raise `MisplacedEntry`, or a `KeyError` or such.
        """
        settings = {**settings, **_route_to_keep(loaded, folder)}
        fingerprints = {**network_fingerprints(loaded.sources), **code_fingerprints(loaded), **inputs}
        self.path = path = folder / JOURNAL
        self.entries: list[Entry] = []
        self.unchecked = 0  # entries that were read without a check
        self._check, self._synced = "", time.monotonic()
        end = 0
        for line in self._lines():
            if line.number == 1:
                _require_same(line.content, settings, fingerprints)
            else:
                self.entries.append(self._entry(line, read))
                self.unchecked += not line.is_checked
            self._check, end = line.check, line.end
        if path.exists() and path.stat().st_size > end:
            os.truncate(path, end)
        if not end:
            self._write({"format_version": _FORMAT_VERSION, **settings, **fingerprints})

    def add(self, entry: Entry) -> None:
        self._write(entry.to_dict())
        self.entries.append(entry)

    def stored(self) -> Iterator[dict[str, Any]]:
        """The entries as the file holds them, one at a time."""
        return (line.content for line in self._lines() if line.number > 1)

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

    def _entry(self, line: _Line, read: Callable[[dict[str, Any]], Entry]) -> Entry:
        try:
            return read(line.content)
        except MisplacedEntry as error:
            fault = str(error)
        except (KeyError, TypeError, ValueError, OverflowError):
            fault = "it is not the record of a chunk"
        raise self._damaged(line.number, fault, line.is_checked)

    def _damaged(self, number: int, cause: str, is_sound_before: bool) -> InputError:
        if is_sound_before:
            advice = f"To do the rest again, delete line {number} and all after it."
        elif number > 1:
            advice = "The lines before it have no checksums, so the damage may start earlier."
        else:
            advice = "To do all of it again, delete the file."
        return InputError(f"resume: {self.path} is damaged at line {number}: {cause}. {advice}")


def _require_same(stored: dict[str, Any], settings: Mapping[str, Any], fingerprints: Mapping[str, Any]) -> None:
    if (version := stored["format_version"]) not in range(1, _FORMAT_VERSION + 1):
        raise InputError(f"resume: the journal has format {version}, and needs a later release of rlgames")
    header = upgrade.journal_header(stored)
    require_unchanged(header, {**settings, **{key: value for key, value in fingerprints.items() if key in header}})


def require_unchanged(before: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    if causes := changes_between(before, now):
        raise InputError(f"resume: a run keeps its settings, networks and code: {causes}")


def device_of_journal(folder: Path) -> str | None:
    """The device on which its first chunks were done, or None if it has not begun."""
    device = read_journal_header(folder).get("device")
    return device if isinstance(device, str) else None


def device_to_resume(folder: Path) -> str:
    """What `auto` means for a run that has begun: its device, unless that is gone or had only some networks."""
    began_on, evaluator = device_of_journal(folder), str(read_journal_header(folder).get("evaluator"))
    was_split = began_on != "cpu" and "fused" in evaluator
    return began_on if began_on and not was_split and is_available(began_on) else "auto"


def _route_to_keep(loaded: LoadedPlayers, folder: Path) -> dict[str, Any]:
    """The device and evaluator for a journal's first line. A run leaves its device only where that is gone."""
    route, began_on = {"device": loaded.backend.device, "evaluator": loaded.evaluator}, device_of_journal(folder)
    if began_on is None or began_on == loaded.backend.device or is_available(began_on):
        return route
    header = read_journal_header(folder)
    return {key: header.get(key) for key in route}


def network_fingerprints(sources: Mapping[str, Mapping[str, str]]) -> dict[str, str | None]:
    """The digests of the loaded networks' weights and own code, under the names that an error gives them."""
    weights = {f"network {name}": source["weights"] for name, source in sources.items()}
    return weights | {f"the code of {name}": source.get("code") for name, source in sources.items()}


def code_fingerprints(loaded: LoadedPlayers) -> dict[str, str | None]:
    """The digests of the files of a user's players and game."""
    code = {f"the code of {name}": code_digest([name]) for name in (*loaded.code, *loaded.game.own_code)}
    return code | {"the code of the players": code_digest(loaded.code)}


def _text(content: dict[str, Any]) -> str:
    return json.dumps(content, separators=(",", ":"), check_circular=False)  # which is faster


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
