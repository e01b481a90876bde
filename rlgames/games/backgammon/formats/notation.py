"""Moves in standard notation."""

from collections import Counter
from collections.abc import Callable, Iterator

from rlgames.arrays import Boards
from rlgames.games.backgammon.board import BAR, OFF
from rlgames.games.backgammon.moves import STEP_BITS, first_step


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
