"""Write small files in eXtreme Gammon's format, with only the fields that rlgames reads."""

import struct
import zlib

from rlgames.games.backgammon.board import flip
from rlgames.games.backgammon.dice import DICE
from rlgames.games.backgammon.formats.notation import steps_of

MONEY = 99999


def record(kind, *fields):
    """Each field is its offset, its layout and its values."""
    data = bytearray(2560)
    data[8] = kind
    for offset, layout, *values in fields:
        struct.pack_into(f"<{layout}", data, offset, *values)
    return bytes(data)


def header(names, length, jacoby=False, cube_limit=10, variation=0):
    first, second = (name.encode("utf-16-le") for name in names)
    rules = 92, "llBB", length, variation, True, jacoby
    return record(0, rules, (552, "l4s", 30, b"DMLI"), (612, "l", cube_limit), (880, "258s258s", first, second))


def slots(board):
    return [int(count) for count in (board[26], *board[1:26])]


def game_header(scores=(0, 0), is_crawford=False, automatic_doubles=0):
    return record(1, (12, "llB", *scores, is_crawford), (64, "l", automatic_doubles))


def cube(side, board, doubles=1, answers=(), power=0):
    """The `board` is side 0's view."""
    return record(2, (12, "6l26b", 1 - 2 * side, doubles, *[*answers, -1, -1, -1][:3], power, *slots(board)))


def move(side, board, dice, steps, power=0):
    """`steps` is None for a roll that was never played."""
    points = [point - 1 for step in steps or () for point in step]
    fields = 64, "l8l2ll", 1 - 2 * side, *[*points, *[-1] * 8][:8], *dice, power
    return record(3, (9, "26b", *slots(board)), fields, (2308, "B", steps is not None))


def footer(points):
    return record(4, (24, "ll", 1 if points > 0 else -1, abs(points)))


def records_of(match):
    """Of a match that was read from another format, and holds only legal plays."""
    records, scores = [header(match.names, match.length or MONEY, match.games[0].stakes.jacoby)], [0, 0]
    for game in match.games:
        records.append(game_header(scores, game.stakes.crawford))
        for turn in game.turns:
            board = turn.state.copy()
            if turn.side:
                flip(board)
            records.append(cube(turn.side, board, turn.is_doubled, [turn.is_taken] * turn.is_doubled))
            if turn.event is not None:
                steps = None if turn.move is None else list(steps_of(turn.move))
                records.append(move(turn.side, board, DICE[turn.event], steps))
        records += [footer(game.points)] * bool(game.points)
        scores[game.points < 0] += abs(game.points)
    return records


def xg_file(records):
    content = b"".join(records)
    member = zlib.compress(content, 1)
    entry = struct.pack("<256p256plllLBBxx", b"temp.xg", b"", len(content), len(member), 0, zlib.crc32(content), 0, 1)
    index = zlib.compress(entry)
    trailer = struct.pack("<Llllll12x", zlib.crc32(member + index), 1, 0, len(index), len(member), 1)
    return struct.pack("<4sll", b"RGMH", 1, 8232).ljust(8232, b"\0") + member + index + trailer
