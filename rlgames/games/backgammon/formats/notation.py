"""Moves in standard notation: write one, and read one as a person types it or name the rule that it breaks."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from rlgames.arrays import Boards
from rlgames.errors import InputError
from rlgames.games.backgammon.board import BAR, OFF, OPPONENT_BAR
from rlgames.games.backgammon.dice import DICE
from rlgames.games.backgammon.moves import MAX_STEPS, STEP_BITS, first_step, moves_and_afterstates, play_step

Hop: TypeAlias = tuple[int, int]  # from one slot to another, with one die or several
CheckerStep: TypeAlias = tuple[int, int]  # the slot that a checker leaves, and the die

_SLOT = r"(?:bar|b|off|o|[0-9]{1,2})"
_PATH = re.compile(rf"({_SLOT}(?:[/-]{_SLOT}\*?)+)(?:\(([1-4])\))?(\*?)")
_HOME_POINTS = 6


def slot_name(slot: int) -> str:
    return {BAR: "bar", OFF: "off"}.get(slot, str(slot))


def steps_of(move: int) -> Iterator[tuple[int, int]]:
    while move:
        yield first_step(move)
        move >>= STEP_BITS


def name_from_across(slot: int) -> str:
    """As the other player numbers the points."""
    return slot_name(slot if slot in (BAR, OFF) else BAR - slot)


def move_text(position: Boards, move: int, name: Callable[[int], str] = slot_name) -> str:
    """Such as `8/5 6/5`, `bar/22* 6/off`, `13/7(2)` or `24/18*/13`. A checker's stop shows only if it hits."""
    paths: list[list[int]] = []
    for source, target in sorted(steps_of(int(move)), reverse=True):
        arrived = next((path for path in paths if path[-1] == source), None)
        if arrived:
            arrived.append(target)
        else:
            paths.append([source, target])

    unmarked = {slot for path in paths for slot in path[1:] if position[slot] < 0}
    hit_on_the_way = unmarked - {path[-1] for path in paths}
    shown = Counter((path[0], *(slot for slot in path[1:-1] if slot in hit_on_the_way), path[-1]) for path in paths)
    words = []
    for slots, count in sorted(shown.items(), reverse=True):
        word = "/".join(name(slot) + "*" * (slot in unmarked) for slot in slots)
        words.append(f"{word}({count})" if count > 1 else word)
        unmarked -= set(slots)
    return " ".join(words) or "no move"


def read_move(position: Boards, roll: int, text: str) -> int:
    """The legal move that `text` stands for. A checker hits on its way only if that is written or cannot be avoided."""
    high, low = DICE[roll].tolist()
    hops = _hops(position, text)
    orders = list(_orders(hops, [high] * MAX_STEPS if high == low else [high, low])) if len(hops) <= MAX_STEPS else []
    if not orders:
        raise InputError(f"that does not fit the dice, {high}-{low}")
    tried = [(steps, *_attempt(position, steps)) for steps in orders]
    if not (played := {board.tobytes(): steps for steps, board, _, fault in tried if not fault}):
        raise InputError(max(tried, key=lambda attempt: attempt[2])[3])

    moves, after = moves_and_afterstates(position, roll)
    legal = zip(moves, after, strict=True)
    found = [(int(board[OPPONENT_BAR]), int(move)) for move, board in legal if board.tobytes() in played]
    if not found:
        needed = len(list(steps_of(int(moves[0]))))
        if needed == 1:
            raise InputError("when only one die can be played, it must be the larger")
        raise InputError(f"you must play {'both dice' if high != low else f'{needed} steps of {high}'}, since you can")
    fewest_hits = [move for hits, move in found if hits == max(found)[0]]
    if len(fewest_hits) > 1:
        raise InputError("that can hit on the way in more than one place. Write the stop too, as in 24/18*/13")
    return fewest_hits[0]


class Path(NamedTuple):
    """What one word of a move says."""

    word: str
    slots: list[int]
    hits: list[int]  # those that it marks
    checkers: int

    @property
    def hops(self) -> list[Hop]:
        return list(pairwise(self.slots)) * self.checkers


def paths_in(text: str) -> Iterator[Path]:
    """Whatever the board and the dice are."""
    words = re.sub(r"\s*([/-])\s*|\s+(?=[(*])", r"\1", text.lower()).replace(",", " ").split()
    for word in words or [""]:
        if not (found := _PATH.fullmatch(word)):
            raise InputError(f"{word!r} is not a move. Write moves as 8/5 6/5, bar/22*, 6/off or 13/7(2)")
        stops = re.split(r"[/-]", found[1] + found[3])
        slots = [{"b": BAR, "o": OFF}[stop[0]] if stop[0].isalpha() else int(stop.rstrip("*")) for stop in stops]
        if max(slots) > BAR:
            raise InputError(f"there is no point {max(slots)}")
        hits = [slot for stop, slot in zip(stops, slots, strict=True) if stop.endswith("*")]
        yield Path(word, slots, hits, int(found[2] or 1))


def _hops(position: Boards, text: str) -> list[Hop]:
    hops: list[Hop] = []
    for path in paths_in(text):
        if any(target >= source for source, target in path.hops):
            raise InputError(f"{path.word} does not go forwards: your checkers move from 24 towards 1")
        for slot in path.hits:
            if position[slot] >= 0:
                raise InputError(f"there is no blot to hit on {slot_name(slot)}")
        hops += path.hops
    return hops


def _orders(hops: list[Hop], dice: list[int]) -> Iterator[list[CheckerStep]]:
    """Every way to make the hops with some of the dice, whatever stands on the board."""
    if not hops:
        yield []
    for source, target in sorted(set(hops), reverse=True):
        for die in sorted(set(dice), reverse=True):
            if (reached := max(source - die, OFF)) >= target:
                other_hops, other_dice = hops.copy(), dice.copy()
                other_hops.remove((source, target))
                other_dice.remove(die)
                rest = other_hops + [(reached, target)] * (reached > target)
                yield from ([(source, die), *steps] for steps in _orders(rest, other_dice))


def _attempt(position: Boards, steps: list[CheckerStep]) -> tuple[Boards, int, str]:
    """The board that is reached, the number of steps made, and the rule that stops the next, if one does."""
    board = position.copy()
    for made, (source, die) in enumerate(steps):
        if fault := _fault(board, source, die):
            return board, made, fault
        play_step(board, source, max(source - die, OFF))
    return board, len(steps), ""


def _fault(board: Boards, source: int, die: int) -> str:
    if board[source] <= 0:
        return f"you have no checker to move on {'the bar' if source == BAR else source}"
    highest = int(np.flatnonzero(board[: BAR + 1] > 0)[-1])
    if highest == BAR != source:
        return "you must enter from the bar first"
    if source > die:
        return f"point {source - die} is blocked by two or more opposing checkers" if board[source - die] < -1 else ""
    if highest > _HOME_POINTS:
        return "you may bear off only when all your checkers are in your home board"
    if source < min(die, highest):
        return f"a {die} may bear off from {source} only when you have no checker higher up"
    return ""
