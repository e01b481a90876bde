import io
import re
from pathlib import Path

import pytest

from rlgames.games.backgammon import Position
from tests.support import position, succeeds

START = Position.parse("4HPwATDgc/ABMA")


@pytest.fixture
def play(rlgames, monkeypatch):
    def call(typed, *words):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        shown = succeeds(outcome := rlgames("play", "seed=1", *words))
        assert not outcome.err
        assert "\x1b" not in shown
        return shown

    return call


def test_backgammon_with_a_mistake_a_hint_and_undo(play):
    shown = play(
        "undo\nhint\n8/4\n13/13\nundo\n8/5 6/5\nundo\nquit\n",
        f"position={START.xgid.replace(':00:', ':31:')}",
        "out=game",
    )
    assert shown.count("you roll 3-1") > shown.count("Position ID: 4HPwATDgc/ABMA") == 3
    for text in ("no move of yours", "forwards", "167 pips", "Equity after the best move: +0.", "The computer rolls"):
        assert text in shown
    assert re.search(r"8/5 6/5 +\+0\.", shown)
    assert Path("game/moves.txt").read_text() == ""


def test_a_game_ends_with_its_points(play):
    assert "You win a gammon: 2 points." in play("\n", f"position={position({1: 1}, {13: 15}).id}", "opponent=random")
    closed = position({25: 1, 6: 14}, dict.fromkeys(range(1, 7), 2))
    assert "cannot move" in play("", f"position={closed.id}", "opponent=pubeval")
    assert "The computer wins: 1 point." in play("", f"position={position({1: 1}, {1: 1}).id}", "first=opponent")


def test_connect_four_shows_percentages_and_a_gauge(play):
    shown = play("8\n" + "1\n" * 7 + "2\n3\n4\n5\n6\n7\n" * 4, "game=connect_four", "opponent.simulations=2000")
    assert re.search(r"1 +2 +3 +4 +5 +6 +7\n( +\d+%){7}\n", shown)
    assert re.search(r"you \d+% \[#+-+\] \d+% computer", shown)
    assert "'8' is not a move" in shown
    assert "The computer wins." in shown
    assert "%? computer" in play("", "game=connect_four", "opponent.simulations=10", "first=opponent")
    assert "no room left at 1" in play("1\n", "game=connect_four", "position=111111")


def test_tic_tac_toe_can_be_drawn_and_leaves_nothing_behind(play):
    assert "It is a draw." in play("9\n", "game=tic_tac_toe", "position=12354687", "opponent=random")
    assert not list(Path().iterdir())
