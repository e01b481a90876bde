"""Find people's match files, and tell their formats apart."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from rlgames.errors import InputError
from rlgames.games.backgammon.formats import xg
from rlgames.games.backgammon.formats.match_text import read_match_text
from rlgames.games.backgammon.formats.sgf import is_sgf, read_sgf
from rlgames.games.backgammon.formats.transcript import NotAMatch, Transcript
from rlgames.inputs import RefusedFile, read_bytes, read_text
from rlgames.paths import user_path

MOST_FILES = 100_000  # in the folders of one review
_MEGABYTES = {".mat": 1, ".txt": 1, ".sgf": 20, ".xg": 100}  # the last two may hold a program's analysis
_BY_GNUBG = "Open it in GNU Backgammon (`import auto FILE`), and save it as .sgf (`save match FILE.sgf`)"
_OTHER_MATCHES = {
    ".bgf": "a match of BGBlitz. Export it from there as a Jellyfish match (.mat)",
    ".gam": f"a game of Jellyfish, GammonEmpire or PartyGammon. {_BY_GNUBG}",
    ".sgg": f"a match of GamesGrid. {_BY_GNUBG}",
    ".tmg": f"a match of TrueMoneyGames. {_BY_GNUBG}",
}
_SAVE_THE_MATCH = "Save the match itself as .sgf or .xg, or export it as a Jellyfish match (.mat)"
_ONE_POSITION = "and no match. Give its XGID or its GNU Backgammon ID to `rlgames analyze`"
_NO_MATCHES = {
    ".xgp": f"one position of eXtreme Gammon, {_ONE_POSITION}",
    ".pos": f"one position of Jellyfish, {_ONE_POSITION}",
    **dict.fromkeys((".zip", ".gz", ".tgz", ".tar", ".7z", ".rar"), "an archive. Unpack it, and give the folder"),
    **dict.fromkeys((".htm", ".html", ".pdf", ".rtf", ".doc", ".docx"), f"a document. {_SAVE_THE_MATCH}"),
}
# These are told by what they hold, since all are named .txt.
_OLDMOVES = re.compile(r"^Score is \d+-\d+ in an? ", re.MULTILINE)
_SNOWIE_POSITION = re.compile(r"(?:-?\d+;){5}[^;]*;[^;]*;(?:-?\d+;){30}")
_ANALYSIS = re.compile(r"XGID=|Position ID ?:")


class MatchFile(NamedTuple):
    name: str  # as the user gave it, or gave its folder
    is_from_folder: bool


def match_files(names: Iterable[str]) -> list[MatchFile]:
    """The files, and those anywhere in the folders, in order. One that several paths lead to is listed once."""
    files: dict[str, MatchFile] = {}
    for name in names:
        is_folder = os.path.isdir(user_path(name))  # noqa: PTH112 (a Path's own method raises for too long a name)
        for file in _files_in(name) if is_folder else [name]:
            first = files.setdefault(real := os.path.realpath(user_path(file)), MatchFile(file, is_folder))
            files[real] = first._replace(is_from_folder=first.is_from_folder and is_folder)
            if len(files) > MOST_FILES:
                raise InputError(f"files: with {name} there are over {MOST_FILES:,}. Name the folders of the matches")
    return list(files.values())


def _files_in(folder: str) -> Iterator[str]:
    """Without hidden files and folders. Links to folders are not followed."""

    def refuse(error: OSError) -> None:
        raise InputError(f"files: the folder {error.filename} cannot be read: {error.strerror}")

    for parent, folders, files in os.walk(user_path(folder), onerror=refuse):
        folders[:] = sorted((name for name in folders if not name.startswith(".")), key=_in_natural_order)
        yield from (str(Path(parent, name)) for name in sorted(files, key=_in_natural_order) if name[0] != ".")


def _in_natural_order(name: str) -> list[int | str]:
    """So that match_2 comes before match_10."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+)", name))]


def read_transcript(file: MatchFile, max_megabytes: float | None = None) -> Transcript:
    """Its content decides the format. It raises `NotAMatch` for what a folder of matches may well hold besides."""
    path = user_path(file.name)
    suffix = path.suffix.lower()
    if suffix in _NO_MATCHES:
        raise NotAMatch(f"it is {_NO_MATCHES[suffix]}")
    if file.is_from_folder and suffix not in _MEGABYTES | _OTHER_MATCHES:
        raise NotAMatch(f"its name ends in none of {', '.join(_MEGABYTES)}")
    try:
        return _read(path, max_megabytes or _MEGABYTES.get(suffix, _MEGABYTES[".mat"]))
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from None
    except InputError as error:
        if suffix in _OTHER_MATCHES:
            raise InputError(f"it is {_OTHER_MATCHES[suffix]}") from None
        if isinstance(error, RefusedFile):
            advice = ". For a long session, raise max_megabytes" * error.cause.endswith("MB")
            raise InputError(error.cause + advice) from None
        if isinstance(error, NotAMatch) and suffix in (".mat", ".xg"):  # it should have been one
            raise InputError(str(error)) from None
        raise


def _read(path: Path, megabytes: float) -> Transcript:
    if (content := read_bytes(path, megabytes)).startswith(xg.SIGNATURE):
        return xg.read_xg(content, megabytes)
    if content.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        raise NotAMatch(f"it is {_NO_MATCHES['.zip']}")
    text = read_text(path, megabytes) if content else ""
    try:
        return read_sgf(text) if is_sgf(text) else read_match_text(text)
    except NotAMatch:
        if _OLDMOVES.search(text):
            raise InputError(f"it is a match in the form of FIBS's oldmoves. {_BY_GNUBG}") from None
        if _SNOWIE_POSITION.match(text):
            raise NotAMatch(f"it is one position of Snowie, {_ONE_POSITION}") from None
        if _ANALYSIS.search(text):
            raise NotAMatch(f"it holds positions or an analysis. {_SAVE_THE_MATCH}") from None
        raise
