"""The backgammon board: 28 signed bytes, seen by one player, "the mover".

      13 14 15 16 17 18   19 20 21 22 23 24        slot 0      the mover's checkers borne off
    +-------------------+-------------------+      slots 1-24  the points; the mover goes from 24 to 1
    |                   |  opponent's home  |      slot 25     the mover's bar
    |                   |   mover's home    |      slot 26     the opponent's bar
    +-------------------+-------------------+      slot 27     the opponent's checkers borne off
      12 11 10  9  8  7    6  5  4  3  2  1

The mover's checkers count above 0 and the opponent's below. In a *position* the mover is on roll. In an
*afterstate* the mover has just played.
"""

import numpy as np

from rlgames.arrays import Boards, Flags
from rlgames.compiled.bits import at_least, at_most, bit_count, copy_bytes, highest_bit, lowest_bit
from rlgames.compiled.jit import inline

SLOTS = 28
OFF = 0
BAR = 25
OPPONENT_BAR = 26
OPPONENT_OFF = 27
CHECKERS = 15  # of each side in backgammon, and the most in any variant

# Masks have one bit for each slot.
POINTS = 0x1FFFFFE
HOME = 0b1111110
OPPONENT_HOME = HOME << 18
IN_PLAY = POINTS | 1 << BAR
OPPONENT_IN_PLAY = POINTS | 1 << OPPONENT_BAR


@inline
def copy_board(target: Boards, source: Boards) -> None:
    copy_bytes(target, source, SLOTS)


@inline
def flip(board: Boards) -> None:
    """Turn a board round, in place, to the other player's view."""
    for point in range(1, 13):
        board[point], board[BAR - point] = -board[BAR - point], -board[point]
    board[BAR], board[OPPONENT_BAR] = -board[OPPONENT_BAR], -board[BAR]
    board[OFF], board[OPPONENT_OFF] = -board[OPPONENT_OFF], -board[OFF]


@inline
def occupied(board: Boards) -> int:
    """The mask of slots that hold checkers."""
    return at_least(board, SLOTS, 1) | at_most(board, SLOTS, -1)  # type: ignore[no-any-return]


@inline
def mover_is_off(board: Boards) -> bool:
    """Whether the mover has borne off every checker, however many the variant has."""
    return bool(board[OFF] > 0 and at_least(board, SLOTS, 1) & IN_PLAY == 0)  # the first test is the quicker


@inline
def opponent_is_off(board: Boards) -> bool:
    return bool(board[OPPONENT_OFF] < 0 and at_most(board, SLOTS, -1) & OPPONENT_IN_PLAY == 0)


@inline
def checkers_in_play(board: Boards) -> int:
    """The mover's."""
    count = 0
    for slot in range(1, BAR + 1):
        count += max(board[slot], 0)
    return count


@inline
def most_back(board: Boards) -> int:
    """How many checkers are on the bar or in the other side's home, of the side that has more there."""
    movers, opposing = board[BAR], -board[OPPONENT_BAR]
    for point in range(1, 7):
        movers += max(board[BAR - point], 0)
        opposing -= min(board[point], 0)
    return max(movers, opposing)  # type: ignore[no-any-return]


@inline
def points_won(after: Boards) -> int:
    """1, 2 or 3 if the mover has won a single game, gammon or backgammon, and otherwise 0."""
    if not mover_is_off(after):
        return 0
    if after[OPPONENT_OFF] < 0:
        return 1
    return 3 if at_most(after, SLOTS, -1) & (HOME | 1 << OPPONENT_BAR) else 2


@inline
def most_points(board: Boards) -> tuple[int, int]:
    """The most points that the mover can still win, and the most that the mover can still lose.

    A side that has borne off a checker cannot lose a gammon. Once contact is over, a side that has left the other's
    home board cannot lose a backgammon.
    """
    contact = has_contact(board)
    if contact and board[OFF] == 0 and board[OPPONENT_OFF] == 0:  # as on most boards
        return 3, 3
    opponent_is_back = at_most(board, SLOTS, -1) & (HOME | 1 << OPPONENT_BAR) != 0
    mover_is_back = at_least(board, SLOTS, 1) & (OPPONENT_HOME | 1 << BAR) != 0
    won = 1 if board[OPPONENT_OFF] < 0 else 3 if contact or opponent_is_back else 2
    lost = 1 if board[OFF] > 0 else 3 if contact or mover_is_back else 2
    return won, lost


@inline
def keeps_most_points(position: Boards, steps: int) -> bool:
    """Whether it is sure that so many steps of the mover change nothing in `most_points`.

    They cannot if more checkers than that have yet to come home and to pass the opponent's rearmost. In a race, more
    than that must be left to bear off, or else to come home, with none in the opponent's home.
    """
    opposing, slots, behind = _opposing(position), IN_PLAY & ~HOME, 0
    if has_contact(position):
        slots &= -2 << lowest_bit(opposing)
    elif position[OFF]:
        slots = IN_PLAY
    elif at_least(position, SLOTS, 1) & (OPPONENT_HOME | 1 << BAR):
        return False
    for height in range(1, 5):  # taller stacks count for less, which errs on the safe side
        behind += bit_count(at_least(position, SLOTS, height) & slots)
    return behind > steps


@inline
def _opposing(board: Boards) -> int:
    """The mask of the opponent's points, with the bar as slot 0."""
    return at_most(board, SLOTS, -1) & POINTS | int(board[OPPONENT_BAR] < 0)  # type: ignore[no-any-return]


@inline
def has_contact(board: Boards) -> bool:
    """Whether any two opposing checkers have yet to pass each other."""
    movers, opposing = at_least(board, SLOTS, 1) & IN_PLAY, _opposing(board)
    return bool(movers != 0 and opposing != 0 and highest_bit(movers) > lowest_bit(opposing))


def are_possible(checkers: int, boards: Boards) -> Flags:
    """Whether each row [n, 28] is a board with so many checkers a side."""
    counts = boards.astype(np.int64)
    has_all = (counts.clip(min=0).sum(axis=1) == checkers) & (counts.clip(max=0).sum(axis=1) == -checkers)
    keeps_sides = (counts[:, [OFF, BAR]] >= 0).all(axis=1) & (counts[:, [OPPONENT_BAR, OPPONENT_OFF]] <= 0).all(axis=1)
    are_sound: Flags = has_all & keeps_sides & (counts[:, OFF] - counts[:, OPPONENT_OFF] < 2 * checkers)
    return are_sound
