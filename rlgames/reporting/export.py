"""The games of a match, as a file that never takes the place of another."""

import filecmp
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from rlgames.errors import InputError
from rlgames.evaluation.matches.play import Scores
from rlgames.evaluation.series.chunks import Entry
from rlgames.evaluation.settings import EvaluateSettings
from rlgames.folders import naming, remove
from rlgames.games.backgammon.formats.jellyfish import session_lines
from rlgames.games.records import Record
from rlgames.paths import user_path

_PARTIAL = ".games.partial"


class Exported(NamedTuple):
    path: Path  # where the games are
    problem: str | None = None  # why that is not where they were wanted


def _names(settings: EvaluateSettings) -> Iterator[str]:
    """A file holds one match, so the later ones are numbered."""
    name = str(settings.export)
    stem, suffix = os.path.splitext(name)  # noqa: PTH122 (a Path would change the rest of the name)
    return (name if number == 1 else f"{stem}_{number}{suffix}" for number in range(1, (settings.matches or 1) + 1))


def require_new_files(settings: EvaluateSettings, out: str | Path | None) -> None:
    for name in _names(settings):
        _require_new_file(name, out)


def _require_new_file(name: str, out: str | Path | None) -> None:
    """Refuse a file that cannot be written, before any game. The run's folder `out` may be still to come."""
    path = user_path(name)
    if os.path.lexists(path):
        raise InputError(f"export: {name} exists, and a run never overwrites a file. Name a new one.")
    is_in_out = out is not None and path.parent.resolve() == user_path(out).resolve()
    if not is_in_out and not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InputError(f"export: {path.parent} is not a folder that can be written in")


def export_games(settings: EvaluateSettings, folder: Path, entries: Iterable[Entry]) -> Exported:
    """Returns the first file that had a problem, or else the first of all."""
    labels, rules = (settings.player.label, settings.opponent.label), settings.stakes
    series = _records(entries)
    files = series if settings.match_length else [chain.from_iterable(series)]
    written = [
        _write(name, folder, session_lines(labels, games, rules))
        for name, games in zip(_names(settings), files, strict=False)  # a rule may have ended the series early
    ]
    return next((each for each in written if each.problem), written[0])


def _write(name: str, folder: Path, lines: Iterable[str]) -> Exported:
    """Write the file `name`, one game at a time. If it cannot be made, the games go to the run's folder."""
    wanted, partial = user_path(name), folder / _PARTIAL
    remove(partial)  # a killed run's, or a link
    try:
        with naming(partial), partial.open("x", encoding="ascii", newline="\n") as file:
            file.writelines(f"{line}\n" for line in lines)
        try:
            if _leaves_by_link(wanted, folder):
                problem = f"{name} lies behind a link in the run's folder"
            elif _copy_as_new(partial, wanted):
                return Exported(wanted)
            else:
                problem = f"{name} appeared while the match ran, and was left as it is"
        except OSError as error:
            problem = f"{name} cannot be written: {error.strerror}"
        spares = (folder / ("games.mat" if number == 1 else f"games_{number}.mat") for number in count(1))
        return Exported(next(spare for spare in spares if _copy_as_new(partial, spare)), problem)
    finally:
        remove(partial)


def _leaves_by_link(path: Path, folder: Path) -> bool:
    """Whether `path` leads through a link that `folder` holds, to some place outside it."""
    own = folder.resolve()
    has_link = any(each.is_symlink() and each.parent.resolve().is_relative_to(own) for each in path.parents)
    return has_link and not path.parent.resolve().is_relative_to(own)


def _records(entries: Iterable[Entry]) -> Iterator[list[Record]]:
    """The games of each match, or each money game alone."""
    for entry in entries:
        scores = entry.found
        assert isinstance(scores, Scores)
        if scores.cube:
            yield from scores.cube.records or ()
            continue
        for number, (turns, points) in enumerate(zip(scores.turns or (), scores.points.ravel().tolist(), strict=True)):
            yield [Record(number % 2, turns, points)]


def _copy_as_new(source: Path, target: Path) -> bool:
    """Make `target`, unless something has that name. Returns whether it now holds what `source` does."""
    try:
        with (
            naming(target),
            TemporaryDirectory(prefix=".export-", dir=target.parent, ignore_cleanup_errors=True) as nearby,
        ):
            _copy_exclusively(source, whole := Path(nearby, target.name))
            try:
                os.link(whole, target)  # unlike a rename, it fails if the name is taken
            except OSError:
                _copy_exclusively(source, target)  # as this does, which serves where there are no hard links
    except FileExistsError:
        return target.is_file() and filecmp.cmp(source, target, shallow=False)  # a killed run may have come this far
    return True


def _copy_exclusively(source: Path, target: Path) -> None:
    with source.open("rb") as original, target.open("xb") as copy:
        try:
            shutil.copyfileobj(original, copy)
            copy.flush()
            os.fsync(copy.fileno())
        except BaseException:
            with suppress(OSError):  # Windows deletes no file that is open
                copy.close()
            target.unlink()
            raise
