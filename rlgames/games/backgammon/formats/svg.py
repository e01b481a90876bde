"""A position drawn as SVG."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rlgames.arrays import Boards
from rlgames.games.backgammon.board import BAR, OFF, OPPONENT_BAR, OPPONENT_OFF
from rlgames.games.backgammon.formats.identifiers import counts_of, pips, position_id
from rlgames.games.backgammon.formats.notation import steps_of
from rlgames.games.backgammon.moves import play_step

_CELL = 30  # the width of a point, and of a checker
_MARGIN = 20
_HEIGHT = 11 * _CELL
_STACK = 5
_BAR_COLUMN, _TRAY_COLUMN = 6, 13
_LIGHT, _DARK, _WOOD, _FELT, _POINT_COLOURS = "#fafafa", "#222222", "#6b4a2f", "#e9dcc0", ("#b5573f", "#7d9471")


class Arrows(NamedTuple):
    """A move, to be drawn on its position."""

    move: int
    colour: str
    is_dashed: bool = False


def svg(position: Boards, arrows: Sequence[Arrows] = ()) -> str:
    """White is on roll and moves from 24 to 1."""
    width, height = (_TRAY_COLUMN + 1) * _CELL + 2 * _MARGIN, _HEIGHT + 3 * _MARGIN
    parts = [
        f'<rect width="{width}" height="{height}" rx="6" fill="{_WOOD}"/>',
        *(
            f'<rect x="{_MARGIN + first * _CELL}" y="{_MARGIN}" width="{6 * _CELL}" height="{_HEIGHT}" fill="{_FELT}"/>'
            for first in (0, _BAR_COLUMN + 1)
        ),
    ]
    for point in range(1, BAR):
        x, is_top = _place(point)
        base, tip = _y(0, is_top), _y(_STACK - 0.2, is_top)
        corners = f"{x - _CELL / 2},{base} {x + _CELL / 2},{base} {x},{tip}"
        parts.append(f'<polygon points="{corners}" fill="{_POINT_COLOURS[point % 2]}"/>')
        parts += [_text(x, _y(-1 / 3, is_top), point, _LIGHT), *_stack(x, is_top, int(position[point]))]
    for column, slots in ((_BAR_COLUMN, (OPPONENT_BAR, BAR)), (_TRAY_COLUMN + 0.3, (OFF, OPPONENT_OFF))):
        for is_top, slot in zip((False, True), slots, strict=True):
            parts += _stack(_x(column), is_top, int(position[slot]))
    for number, each in enumerate(arrows):
        parts += _arrows(position, each, shift=8 * number - 4 * (len(arrows) - 1))
    white, black = map(pips, counts_of(position))
    caption = f"White on roll. Pips: white {white}, black {black}. {position_id(position)}"
    parts.append(_text(width / 2, height - 0.6 * _MARGIN, caption, _LIGHT))
    style = 'font-family="sans-serif" font-size="12" text-anchor="middle"'
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>{"".join(parts)}</svg>'


def _place(slot: int) -> tuple[float, bool]:
    """Of White's checkers in a slot: their x, and whether they are in the top half."""
    if slot in (BAR, OFF):
        return _x(_BAR_COLUMN if slot == BAR else _TRAY_COLUMN + 0.3), slot == BAR
    place = slot - 13 if slot > 12 else 12 - slot
    return _x(place + (place >= _BAR_COLUMN)), slot > 12


def _arrows(position: Boards, arrows: Arrows, shift: float) -> Iterator[str]:
    """Each step goes from the top of one stack to the top of another."""
    board, dashes = position.copy(), ' stroke-dasharray="7 4"' * arrows.is_dashed

    def top_of(slot: int) -> complex:
        x, is_top = _place(slot)
        return complex(x + shift, _y(min(int(board[slot]), _STACK) - 0.5, is_top) + shift)

    for source, target in steps_of(arrows.move):
        start = top_of(source)
        play_step(board, source, target)
        end = top_of(target)
        back = 12 * (start - end) / abs(start - end)
        corners = end, end + back * (1 + 0.5j), end + back * (1 - 0.5j)
        head = " ".join(f"{corner.real:.0f},{corner.imag:.0f}" for corner in corners)
        line = f"M{start.real:.0f},{start.imag:.0f}L{(end + back).real:.0f},{(end + back).imag:.0f}"
        yield f'<path d="{line}" stroke="{_LIGHT}" stroke-width="6"/>'
        yield f'<path d="{line}" stroke="{arrows.colour}" stroke-width="3.5"{dashes}/>'
        yield f'<polygon points="{head}" fill="{arrows.colour}" stroke="{_LIGHT}"/>'


def _x(column: float) -> float:
    return _MARGIN + (column + 0.5) * _CELL


def _y(checkers: float, is_top: bool) -> float:
    return _MARGIN + (checkers * _CELL if is_top else _HEIGHT - checkers * _CELL)


def _text(x: float, y: float, text: object, colour: str) -> str:
    return f'<text x="{x:g}" y="{y + 4:g}" fill="{colour}">{text}</text>'


def _stack(x: float, is_top: bool, count: int) -> Iterator[str]:
    fill, ink = (_LIGHT, _DARK) if count > 0 else (_DARK, _LIGHT)
    for level in range(min(abs(count), _STACK)):
        yield f'<circle cx="{x:g}" cy="{_y(level + 0.5, is_top):g}" r="{_CELL / 2 - 1:g}" fill="{fill}" stroke="#777"/>'
    if abs(count) > _STACK:
        yield _text(x, _y(_STACK - 0.5, is_top), abs(count), ink)
