"""Code that was written from a release's docs keeps working. The files are that release's examples, word for word."""

import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rlgames import api, games
from rlgames.errors import InputError, RunError
from rlgames.games.backgammon import Move, Position
from rlgames.players import MonteCarlo, Own, Random
from rlgames.stats import Estimate
from tests.support import OWN_NIM, ROOT, result_of, succeeds

SHORT = ("games=4", "td.games_per_round=2", "eval.games=2", "eval.opponents=[pubeval]", "device=cpu")


@pytest.fixture(autouse=True)
def _examples(_in_a_scratch_folder):
    for name in ("mine.py", "nim.py", "script.py"):
        shutil.copy(ROOT / f"tests/stored/format_1_interface/{name}.txt", name)


@pytest.mark.slow
def test_a_model_and_an_encoding_train_play_and_resume(rlgames):
    model = ("model.body=mine.py:Residual", "model.options.width=8", "model.encoding=mine.py:counts")
    trust = "trust=[mine.py:Residual,mine.py:counts]"
    succeeds(rlgames("train", *model, *SHORT, "out=own"))
    rows = ("plies=[0,1]", "candidates=[2]", "games=2", "decision_games=0")
    succeeds(rlgames("compare", "checkpoint=own", trust, *rows, "out=rows"))
    assert [row["plies"] for row in result_of("rows")["rows"]] == [0, 1]
    succeeds(rlgames("train", "resume=own", trust))
    assert result_of("own")["games"] == 4


def test_an_encoding_alone_and_an_optimiser_class_train(rlgames):
    optimiser = ("optim.name=torch.optim.RMSprop", "optim.lr=0.001", "optim.options.alpha=0.9")
    succeeds(rlgames("train", "model.encoding=mine.py:counts", *optimiser, *SHORT, "out=run"))
    assert result_of("run")["finished"]


@pytest.mark.slow
def test_a_player_beats_random_moves(rlgames):
    words = ("player=mine.py:hitter", "player.options.daring=2", "opponent=random", "games=40")
    succeeds(rlgames("evaluate", *words, "out=match"))
    assert result_of("match")["ppg"]["low"] > 0
    players = "players={mine:{name:own,code:mine.py:hitter},pubeval:{name:pubeval}}"
    succeeds(rlgames("compare", players, "games=4", "decision_games=0", "out=rows"))
    assert [row["label"] for row in result_of("rows")["rows"]] == ["mine", "pubeval"]


class Watcher:
    seen = []  # noqa: RUF012

    def __init__(self, index):
        self.index = index

    def __call__(self, decision):
        self.seen.append(decision)
        return decision.moves[self.index]


@pytest.mark.parametrize("game", ["backgammon", "connect_four"])
def test_a_decision_holds_what_the_docs_say(game):
    Watcher.seen.clear()
    player = Own(Watcher, {"index": -1})
    api.evaluate(api.EvaluateSettings(game=game, player=player, opponent=Random(), games=2), quiet=True)
    decision = Watcher.seen[0]
    assert decision.game == game
    assert isinstance(decision.rng, np.random.Generator)
    if game == "backgammon":
        assert decision.moves == decision.position.legal_moves(decision.dice)
        assert decision.state.shape == (28,)
    else:
        assert (decision.position, decision.dice, decision.state.tolist()) == (None, None, [0, 0])
        assert sorted(decision.moves) == list(range(1, 8))


def test_a_game_gets_a_short_name_from_a_config(monkeypatch):
    """tests/nim.py has the same rules, and is trained and searched by the tests of own games."""
    Path("nim.py").rename("released_nim.py")
    Path("released.yaml").write_text("module: released_nim")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(games, "_CONFIGS", Path.cwd())
    game, state, moves = games.load_game("released"), np.array([2]), np.zeros(3, np.int64)
    assert moves[: game.moves(state, 0, moves)].tolist() == [1, 2]


@pytest.mark.slow
def test_that_game_is_searched_and_played():
    analysis = api.analyze(api.AnalyzeSettings(game=OWN_NIM, player="mcts"), quiet=True)
    assert analysis.moves[0].items() >= {"move": 2, "proven": "win"}.items()
    settings = api.EvaluateSettings(game=OWN_NIM, player=MonteCarlo(simulations=200), opponent=Random(), games=40)
    assert api.evaluate(settings, quiet=True).win_rate.low > 0.5


def test_the_python_example_runs(capsys, monkeypatch):
    shorter, train = {"games": 4, "eval": api.EvalSettings(opponents=["pubeval"], games=2)}, api.train
    monkeypatch.setattr(api, "train", lambda settings, quiet: train(replace(settings, **shorter), quiet=quiet))
    names = runpy.run_path("script.py")
    assert isinstance(names["match"].ppg, Estimate)
    assert names["analysis"].moves[0]["move"] == "8/5 6/5"
    assert "8/5 6/5 sGfwATDgc/ABMA" in capsys.readouterr().out


def test_positions_moves_and_errors_are_as_the_docs_say():
    position = Position.parse("4HPwATDgc/ABMA")
    assert Position.parse(position.xgid) == position
    assert (position.id, position.is_over) == ("4HPwATDgc/ABMA", False)
    assert position.on_roll == position.opponent == (0, 0, 0, 0, 0, 5, 0, 3, *[0] * 4, 5, *[0] * 10, 2, 0)
    assert position._repr_svg_().startswith("<svg")
    assert all(isinstance(move, Move) for move in position.legal_moves((3, 1)))
    with pytest.raises(InputError):
        Position.parse("no position")
    assert issubclass(InputError, ValueError)
    assert issubclass(RunError, RuntimeError)
