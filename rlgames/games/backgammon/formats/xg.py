"""Read a match in eXtreme Gammon's own format (.xg), without replaying a move.

The file is an archive, one of whose members is a list of records: the match's, and then each game's header, cube
actions, moves and footer. The package xgparse knows their layouts. The file's player 1 is side 0, and -1 is side 1.
"""

import io
import struct
import zlib
from collections.abc import Iterator
from importlib import import_module
from itertools import takewhile
from typing import Any

from rlgames.errors import InputError
from rlgames.games.backgammon.formats.transcript import GameTranscript, Kind, SetUp, Transcript, roll_text
from rlgames.games.stakes import MINE, THEIRS
from rlgames.inputs import MEGABYTE

SIGNATURE = b"RGMH"
_RECORDS = "temp.xg"  # the archive's member
_MONEY = 99999  # as a match's length
_VARIATIONS = {0: "backgammon", 1: "nackgammon", 2: "hypergammon", 3: "longgammon"}
_ANSWERS = {0: Kind.PASS, 1: Kind.TAKE, 2: Kind.BEAVER}
_FIRST_WITH_CUBE_LIMIT = 8  # version of the format
_MOST_POWER = 30  # of a cube. Far lower ones are refused later, with their place
_DAMAGED = "it is an .xg file that is cut short or damaged"


def read_xg(content: bytes, megabytes: float) -> Transcript:
    """`megabytes` limits what the archive may unpack to."""
    try:
        layouts = import_module("xgparse.xgstruct")
    except ImportError:
        raise InputError(
            "eXtreme Gammon's .xg needs the package xgparse: pip install xgparse, or install rlgames with its extra "
            "xg. Or export the match from eXtreme Gammon as a Jellyfish match (.mat or .txt)"
        ) from None
    records = _records(content, megabytes)
    if not isinstance(header := next(records, None), layouts.HeaderMatchEntry):
        raise InputError(_DAMAGED)
    match = _match(header)
    names = _text(header.player1 or header.s_player1), _text(header.player2 or header.s_player2)
    for record in records:
        if isinstance(record, layouts.HeaderGameEntry):
            game = GameTranscript(len(match.games) + 1, names, (record.score1, record.score2), has_lines=False)
            game.is_crawford = record.crawford_apply
            if record.number_of_auto_doubles > 0:
                game.add(0, Kind.SET_UP, set_up=SetUp(cube=2 ** min(record.number_of_auto_doubles, _MOST_POWER)))
            match.games.append(game)
        elif not match.games:
            continue
        elif isinstance(record, layouts.CubeEntry):
            _add_cube_actions(game, record)
        elif isinstance(record, layouts.MoveEntry):
            _add_move(game, record)
        elif isinstance(record, layouts.MissingEntry):
            game.add(0, Kind.GAP)
        elif isinstance(record, layouts.FooterGameEntry) and record.winner:
            game.add(int(record.winner < 0), Kind.WIN, str(record.points_won))
    if not match.games:
        raise InputError("it holds no game")
    return match


def _records(content: bytes, megabytes: float) -> Iterator[Any]:
    layouts, version = import_module("xgparse.xgstruct"), -1
    try:
        stream = io.BytesIO(_member(content, megabytes))
        while record := layouts.read_game_record(stream, version):
            version = record.version
            yield record
    except InputError:
        raise
    except (struct.error, zlib.error, EOFError, ValueError, OverflowError):
        raise InputError(_DAMAGED) from None


def _member(content: bytes, megabytes: float) -> bytes:
    """The records, unpacked. The package's own unpacking has no limit, and writes to the disk."""
    layouts = import_module("xgparse.xgzarc")

    def unpacked(packed: bytes, is_compressed: bool) -> bytes:
        most = int(megabytes * MEGABYTE)
        if len(data := zlib.decompressobj().decompress(packed, most + 1) if is_compressed else packed) > most:
            raise InputError(f"it unpacks to over {megabytes:,g} MB. For a long session, raise max_megabytes")
        return data

    # The archive ends the file: its members, then their index, and last a trailer with the sizes of both.
    trailer_start = len(content) - layouts.ArchiveRecord.SIZE
    trailer = layouts.ArchiveRecord.from_stream(io.BytesIO(content[trailer_start:]))
    index_start = trailer_start - trailer.registrysize
    members = content[index_start - trailer.archivesize : index_start]
    index = io.BytesIO(unpacked(content[index_start:trailer_start], trailer.compressedregistry))
    for _ in range(trailer.filecount):
        if (member := layouts.FileRecord.from_stream(index)).name == _RECORDS:
            records = unpacked(members[member.start : member.start + member.csize], member.compressed)
            if zlib.crc32(records) == member.crc:
                return records
            break
    raise InputError(_DAMAGED)


def _text(units: str) -> str:
    """The package gives a character for each unit of UTF-16, and some characters take two."""
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()


def _match(header: Any) -> Transcript:
    rule = "jacoby" if header.match_length == _MONEY else "crawford"
    tags = {rule: "on" if getattr(header, rule) else "off", "site": _text(header.location or header.s_location)}
    tags["variation"] = _VARIATIONS.get(header.variation, f"number {header.variation}")
    if header.version >= _FIRST_WITH_CUBE_LIMIT and 0 <= header.cube_limit <= _MOST_POWER:
        tags["cubelimit"] = str(2**header.cube_limit)
    facts = {"Event": header.event, "Round": header.round, "Site": header.location, "Date": header.date}
    comments = [f"{label}: {_text(fact)}" for label, fact in facts.items() if fact]
    if header.match_length < 0:
        raise InputError(_DAMAGED)
    return Transcript(0 if header.match_length == _MONEY else header.match_length, tags, comments)


def _add_position(game: GameTranscript, slots: tuple[int, ...], cube: int) -> None:
    """Each record repeats the board, so one that was set up, or reached by an illegal play, is followed too.

    The `cube` is a power of 2, above 0 if side 0 owns it. After the start it follows from the cube actions.
    """
    set_up = SetUp.of_xg_slots(slots)
    if cube and not game.has(Kind.ROLL) and not game.has(Kind.DOUBLE):
        set_up = set_up._replace(cube=2 ** min(abs(cube), _MOST_POWER), owner=MINE if cube > 0 else THEIRS)
    game.add(0, Kind.SET_UP, set_up=set_up)


def _add_cube_actions(game: GameTranscript, record: Any) -> None:
    """There is a record before each roll, also if nobody doubled."""
    if record.double != 1:
        return
    _add_position(game, record.position, record.cube_b)
    game.add(side := int(record.active_p < 0), Kind.DOUBLE)
    for answer in (record.take, record.beaver_r, record.raccoon_r):
        side = 1 - side
        if answer in _ANSWERS:
            game.add(side, _ANSWERS[answer])
        if _ANSWERS.get(answer) != Kind.BEAVER:
            break


def _add_move(game: GameTranscript, record: Any) -> None:
    """The mover's points count from 0, and off is below that. A source below 0 ends the steps."""
    if not all(1 <= die <= 6 for die in record.dice):  # a resignation before the roll
        return
    _add_position(game, record.position_i, record.cube_a)
    steps = takewhile(lambda step: step[0] >= 0, zip(record.moves[::2], record.moves[1::2], strict=True))
    hops = [(source + 1, max(target + 1, 0)) for source, target in steps if source != target]
    game.add(int(record.active_p < 0), Kind.ROLL, roll_text(record.dice, hops if hops or record.played else None))
