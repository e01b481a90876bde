"""A user's own game is tried out before it is used."""

from pathlib import Path

import pytest

from rlgames.games import load_game
from rlgames.games.batch import moves_of
from tests.support import (
    OWN_NIM,
    ROOT,
    refused,
)

pytestmark = pytest.mark.slow

SOURCES = {"nim": (ROOT / "tests/nim.py").read_text("utf-8"), "pig": (ROOT / "examples/pig.py").read_text("utf-8")}


def test_an_edit_to_the_rules_is_seen_at_once():
    for most in (3, 2):
        Path("nim.py").write_text(SOURCES["nim"].replace("MOST = 3", f"MOST = {most}"))
        game = load_game("nim.py:GAME")
        assert len(moves_of(game, game.start, 0)) == most


@pytest.mark.parametrize(
    ("file", "before", "after", "words", "cause"),
    [
        ("nim", "state[0] -= move", "state[0] -= mvoe", "", "nim.py, line 21"),
        ("nim", "@inline\ndef result", "def result", "", "need `@inline`"),
        ("nim", "max_moves=3", "max_moves=2", "", "wrote 3 moves, and `max_moves` is 2"),
        ("nim", "return 1 if", "return 2 if", "", "`result` gave 2 points"),
        ("nim", 'name="nim"', 'name="backgammon"', "", "has the name of the built-in"),
        ("nim", "np.array([10])", "np.array([1.5])", "", "`start` must be one row of whole numbers"),
        ("nim", "GAME =", "GAME = 5; _ =", "", "must be a Game"),
        ("nim", "", "", "model.encoding=tesauro", "nim has no encoding tesauro"),
        ("nim", "", "", "model.head=sigmoid", "Use softmax for nim"),
        ("nim", "draw=str", "draw=lambda state: state[1]", "", "nim.py, line 29"),
        ("nim", "draw=str", "draw=str, symmetries=[np.sum]", "", "each of `symmetries`"),
        ("pig", "below(bits, 6)", "below(bits, 5)", "", "not as `probabilities` says"),
        ("pig", "    probabilities=[1 / 6] * 6,\n", "", "td.target=one_roll", "needs the game's `probabilities`"),
    ],
)
def test_a_mistake_in_an_own_game_is_named(rlgames, file, before, after, words, cause):
    Path(f"{file}.py").write_text(SOURCES[file].replace(before, after))
    game = {"nim": "nim.py:GAME", "pig": "pig.py:PIG"}[file] if before else OWN_NIM
    message = refused(rlgames("train", f"game={game}", *words.split(), "out=run"))
    assert cause in message
    assert message.count("\n") == 1, message
    assert not Path("run").exists()
