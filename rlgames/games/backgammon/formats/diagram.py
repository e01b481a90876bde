"""A position drawn in plain text."""

from rlgames.arrays import Boards
from rlgames.games.backgammon.board import BAR, OFF, OPPONENT_OFF
from rlgames.games.backgammon.formats.identifiers import counts_of, pips, position_id

_HEIGHT = 5


def draw(position: Boards, is_over: bool = False) -> str:
    """X is on roll and moves from 24 to 1. A stack of more than five ends with its count."""

    def cell(point: int, level: int) -> str:
        count = int(position[point])
        if abs(count) <= level:
            return "." if level == 0 else ""
        return str(abs(count)) if level == _HEIGHT - 1 and abs(count) > _HEIGHT else "XO"[count < 0]

    def line(cells: list[str], edge: str = "|") -> str:
        return edge + "".join("".join(f"{text:>3}" for text in half) + f" {edge}" for half in (cells[:6], cells[6:]))

    def half(points: range) -> list[str]:
        stacks = [line([cell(point, level) for point in points]) for level in range(_HEIGHT)]
        return [line([str(point) for point in points], " "), line(["---"] * 12, "+").replace(" ", "-"), *stacks]

    names, off = ("X" if is_over else "X (on roll)", "O"), (position[OFF], -position[OPPONENT_OFF])
    sides = [
        f"{name}: {pips(counts)} pips, {counts[BAR - 1]} on the bar, {borne_off} off"
        for name, counts, borne_off in zip(names, counts_of(position), off, strict=True)
    ]
    lines = [*half(range(13, 25)), line([""] * 12), *half(range(12, 0, -1))[::-1], *sides]
    return "\n".join([*(text.rstrip() for text in lines), f"Position ID: {position_id(position)}"])
