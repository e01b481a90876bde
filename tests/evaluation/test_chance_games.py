"""A user's games with chance, in the commands that take a position."""

import io
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rlgames import games
from rlgames.compiled.jit import inline
from rlgames.games.backgammon.dice import ROLLS, throw
from rlgames.games.contract import ONGOING, Game, Situation
from tests.support import refused, result_of, succeeds


@inline
def _toss(bits, opening):
    return bits & 1


@inline
def _late_toss(bits, opening):
    return 30 + (bits & 1)


@inline
def _moves(state, event, out):
    """Take one stick, or else the event's number and two more."""
    out[0], out[1] = 1, event + 2
    return 2


@inline
def _apply(state, move):
    state[0] -= move


@inline
def _result(state):
    return 1 if state[0] <= 0 else ONGOING


def _parse(text):
    sticks, _, event = text.partition("/")
    return Situation(np.array([int(sticks)]), int(event) if event else None)


COIN = Game(
    name="mine",
    start=np.array([40]),
    max_moves=2,
    events=2,
    chance=_toss,
    moves=_moves,
    apply=_apply,
    result=_result,
    draw=lambda state: f"{state[0]} sticks",
)
WITH_PARSE = replace(COIN, parse=_parse)
GAME = COIN


@pytest.fixture
def run(rlgames, monkeypatch):
    Path("mine.yaml").write_text(f"module: {__name__}")
    monkeypatch.setattr(games, "_CONFIGS", Path.cwd())

    def call(game, command, *words):
        monkeypatch.setitem(globals(), "GAME", game)
        return rlgames(command, "game=mine", "opponent=random" if command == "play" else "player=random", *words)

    return call


def moves_in(folder):
    return sorted(each["move"] for each in result_of(folder)["moves"])


@pytest.mark.slow
def test_dice_never_give_an_event_that_the_game_lacks(run):
    for words in (["dice=66"], ["dice=32"], []):
        assert "Give 21 for event 0, 31 for event 1, or" in refused(run(COIN, "analyze", *words))
    assert "Chance: event 1" in run(COIN, "analyze", "dice=31", "out=run").out
    assert moves_in("run") == [1, 3]


def test_a_game_with_backgammons_dice_takes_every_roll(run):
    assert "Dice: 6-6" in run(replace(COIN, events=ROLLS, chance=throw), "analyze", "dice=66", "out=run").out
    assert moves_in("run") == [1, 22]


def test_an_event_from_a_position_is_used_and_checked(run):
    assert "Chance: event 1" in run(WITH_PARSE, "analyze", "position=9/1", "out=run").out
    assert moves_in("run") == [1, 3]
    for command in ("analyze", "play"):
        assert "its chance event is 2, and mine has 0 to 1" in refused(run(WITH_PARSE, command, "position=9/2"))
    assert "event 0 is taken" in run(COIN, "analyze", "position=12").out


def test_grade_plays_the_event_of_each_row(run):
    def grade(*rows):
        Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return run(WITH_PARSE, "grade", "positions=rows.jsonl")

    of_event_1 = {"scores": [1, None, 1]}
    assert "In 1 of 3 rows: Neither the position nor `dice`" in succeeds(
        grade(
            {"moves": "9/1", **of_event_1},
            {"moves": "9", "dice": [3, 1], **of_event_1},
            {"moves": "9", "scores": [1, 1]},
        )
    )
    assert "line 1: dice: 66 is no chance event of mine" in refused(grade({"moves": "9", "dice": [6, 6], **of_event_1}))


def test_play_shows_and_saves_events_and_not_dice(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("1\nquit\n"))
    shown = succeeds(run(replace(COIN, events=32, chance=_late_toss), "play", "first=you", "out=game"))
    yours, reply = Path("game/moves.txt").read_text().splitlines()
    assert bool(re.fullmatch("event 3[01]: 1", yours))
    assert f"you get {yours.partition(':')[0]}>" in shown
    assert "The computer gets {} and plays {}.".format(*reply.split(": ")) in shown
