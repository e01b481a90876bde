"""Backgammon moves as people type them, and a position as they see it."""

from xml.etree import ElementTree

import pytest

from rlgames.errors import InputError
from rlgames.games.backgammon import Position
from rlgames.games.backgammon.dice import roll_of
from rlgames.games.backgammon.formats.notation import move_text, read_move
from tests.support import position

START = Position.parse("4HPwATDgc/ABMA")
ON_BAR = position({25: 1, 13: 2}, {3: 1, 6: 2})
BLOTS = position({24: 2}, {7: 1, 6: 1})
HOME = position({6: 2, 3: 1}, {1: 2})


@pytest.mark.parametrize(
    ("board", "dice", "text", "move"),
    [
        (START, (3, 1), " 6-5,8-5 ", "8/5 6/5"),
        (START, (3, 1), "8 / 5, 6 / 5", "8/5 6/5"),
        (START, (6, 5), "24/13", "24/13"),
        (START, (6, 5), "18/13 24/18", "24/13"),
        (START, (3, 3), "13/7(2)", "13/7(2)"),
        (START, (6, 6), "13/7 (2) 24/18(2)", "24/18(2) 13/7(2)"),
        (ON_BAR, (3, 1), "13/12 BAR/22*", "bar/22* 13/12"),
        (ON_BAR, (3, 1), "25/22 13/12", "bar/22* 13/12"),
        (ON_BAR, (3, 1), "b/21", "bar/21"),
        (ON_BAR, (3, 1), "bar/22*/21", "bar/22*/21"),
        (BLOTS, (5, 5), "24/14(2)", "24/19*/14(2)"),
        (HOME, (6, 3), "6/Off 3/0", "6/off 3/off"),
    ],
)
def test_moves_as_people_type_them(board, dice, text, move):
    assert move_text(board.board, read_move(board.board, roll_of(dice), text)) == move


@pytest.mark.parametrize(
    ("board", "dice", "text", "rule"),
    [
        (START, (3, 1), "8/4 6/5", "does not fit the dice"),
        (START, (3, 1), "8/6 6/4", "does not fit the dice"),
        (START, (3, 1), "8/5", "both dice"),
        (START, (2, 2), "13/9", "4 steps of 2"),
        (START, (3, 1), "7/4 6/5", "no checker to move on 7"),
        (START, (5, 1), "24/19 6/5", "point 19 is blocked"),
        (START, (5, 5), "24/14 13/8(2)", "point 19 is blocked"),
        (START, (6, 1), "6/off 6/5", "home board"),
        (START, (3, 1), "5/8 6/5", "forwards"),
        (START, (3, 1), "8/5* 6/5", "no blot"),
        (START, (3, 1), "28/25", "no point 28"),
        (START, (3, 1), "resign", "not a move"),
        (ON_BAR, (3, 1), "13/10 13/12", "from the bar first"),
        (BLOTS, (6, 5), "24/13", "more than one place"),
        (HOME, (6, 5), "6/off 3/off", "no checker higher"),
        (position({24: 1}, {12: 2}), (6, 5), "24/19", "the larger"),
    ],
)
def test_an_illegal_move_gets_its_rule(board, dice, text, rule):
    with pytest.raises(InputError, match=rule):
        read_move(board.board, roll_of(dice), text)


def test_a_position_draws_itself():
    picture = ElementTree.fromstring(position({25: 1, 6: 7, 1: 2}, {6: 15})._repr_svg_())
    shapes = [element.tag.partition("}")[2] for element in picture]
    assert (shapes.count("polygon"), shapes.count("circle")) == (24, 1 + 5 + 2 + 5 + 5)
    assert "white 69, black 90" in picture[-1].text
