"""Every game learns and is searched with a network: those on a grid, and a user's own."""

import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import rlgames as library
from experiments.cluster.loopback import LoopbackCluster
from experiments.small_games.exhaustive import lost_lines
from rlgames import api
from rlgames.folders import read_config
from rlgames.games import load_game
from rlgames.games.batch import batch, sample_afterstates, successors
from rlgames.games.contract import ONGOING
from rlgames.games.reading import read_situation
from rlgames.players import Lookahead, Mcts, Rollout
from tests.stopping import figures_of
from tests.support import ROOT, fail_write, opened, result_of, turn_of, weights_in

pytestmark = pytest.mark.slow

PIG = "game=pig.py:PIG"
NIM = """
import numpy as np
from rlgames.compiled.jit import inline
from rlgames.games.contract import ONGOING, Game
MOST = 3

@inline
def moves(state, event, out):
    count = min(state[0], MOST)
    for i in range(count):
        out[i] = i + 1
    return count

@inline
def apply(state, move):
    state[0] -= move

@inline
def result(state):
    return 1 if state[0] == 0 else ONGOING

GAME = Game(name="nim", start=np.array([10]), max_moves=3, moves=moves, apply=apply, result=result, draw=str)
"""


@pytest.fixture(autouse=True)
def _files():
    shutil.copy(ROOT / "examples/pig.py", "pig.py")
    Path("nim.py").write_text(NIM)


def untrained(game):
    library.save(library.new_model(game=game, seed=1, hidden=[8]), "untrained")
    return "untrained"


def test_the_default_run_never_loses_at_tic_tac_toe(rlgames):
    assert rlgames("train", "game=tic_tac_toe", "out=run").status == 0
    assert lost_lines(library.load("run")) == 0 < lost_lines(library.load(untrained("tic_tac_toe")))
    assert result_of("run")["collapse"] is None
    assert "against random" in rlgames("report", "run").out


def test_a_games_defaults_fill_only_the_keys_that_were_left_out(rlgames):
    plain, model, td = api.TrainSettings(game="tic_tac_toe"), api.ModelSettings(hidden=(128, 64, 64)), {"epsilon": 0}
    mixed = api.TrainSettings(game="tic_tac_toe", games=600_000, model=model, td=td)
    assert (plain.games, plain.model.hidden, plain.td.epsilon) == (40_000, (128, 64), 0.8)
    assert (mixed.games, mixed.model.hidden, mixed.td.epsilon) == (600_000, (128, 64, 64), 0)
    assert (mixed.model.encoding, mixed.td.lam) == (plain.model.encoding, plain.td.lam) == ("stones", 0.3)

    Path("mine.yaml").write_text("td: {lam: 0.7}\nlog_every: 2000")  # backgammon's defaults, given by a preset
    words = ("experiment=mine.yaml", "games=10", "eval.players.mcts.simulations=40", "~eval.max_games.mcts")
    assert rlgames("train", "game=tic_tac_toe", *words, "eval.games=2", "eval.every=${games}", "out=run").status == 0
    config = read_config(Path("run"))
    assert (config["td"]["lam"], config["log_every"], config["td"]["epsilon"]) == (0.7, 2000, 0.8)
    assert (config["eval"]["max_games"], config["eval"]["every"]) == ({}, 10)
    assert config["eval"]["players"]["mcts"].items() > {"simulations": 40, "checkpoint": None}.items()


@pytest.mark.parametrize("name", ["tic_tac_toe", "connect_four"])
def test_symmetries_keep_the_game(name):
    game = load_game(name)
    positions = batch(game).positions_after(sample_afterstates(game))[::7]
    assert len({symmetry(positions).tobytes() for symmetry in game.symmetries} - {positions.tobytes()}) in (1, 7)
    for symmetry in game.symmetries:
        for state, image in zip(positions, symmetry(positions), strict=True):
            ours, theirs = (np.array([after for _, after in successors(game, each, 0)]) for each in (state, image))
            assert sorted(symmetry(ours).tolist()) == sorted(theirs.tolist())
            assert sorted(batch(game).results(ours)) == sorted(batch(game).results(theirs))


@pytest.mark.parametrize("plies", [1, 2, 3])
@pytest.mark.parametrize("name", ["connect_four", "nim.py:GAME"])
def test_without_dice_lookahead_is_minimax(name, plies):
    game = load_game(name)
    network, rules = library.load(untrained(game), game=game), batch(game)

    @cache
    def value(position, plies):
        """For the player who moved into it."""
        states = np.array([position])
        if (result := rules.results(states)[0]) != ONGOING:
            return result
        if not plies:
            return network.after_equity(rules.afterstates_of(states))[0]
        return -max(value(tuple(after), plies - 1) for _, after in successors(game, states[0], 0))

    for state in rules.positions_after(sample_afterstates(game))[5:60:11]:
        ranking = opened(Lookahead("untrained", plies, 7), game).rank(turn_of(state))
        expected = {move: value(tuple(after), plies) for move, after in successors(game, state, 0)}
        assert {move: figures["equity"] for move, figures in ranking} == pytest.approx(expected, abs=1e-5)


def test_minimax_takes_the_sooner_of_two_wins_and_the_later_of_two_losses():
    game, player = load_game("tic_tac_toe"), Lookahead(untrained("tic_tac_toe"), 4, 9)
    agent = opened(player, game)
    assert agent.choose(turn_of(read_situation(game, "125").state))[0] == 9  # every move loses, and all others at once
    ranking = agent.rank(turn_of(read_situation(game, "1259").state))
    assert {move for move, _ in ranking[:2]} == {4, 7}  # which make two threats


@pytest.mark.parametrize("solver", [True, False])
def test_mcts_with_a_poor_network_still_blocks_and_wins(solver):
    game = load_game("connect_four")
    agent = opened(Mcts(3000, checkpoint=untrained(game), solver=solver), game)
    assert agent.choose(turn_of(read_situation(game, "17171").state))[0] == 1
    if solver:
        best = agent.rank(turn_of(read_situation(game, "3747").state))[0]
        assert (best.move in (2, 5), best.figures["proven"], best.figures["within_turns"]) == (True, "win", 3)


def test_without_dice_a_rollout_is_one_game():
    ranking = opened(Rollout(untrained("connect_four")), "connect_four").rank(turn_of(load_game("connect_four").start))
    assert [figures["trials"] for _, figures in ranking] == [1] * 5 + [0] * 2
    assert not any("standard_error" in figures for _, figures in ranking)


def test_a_short_game_of_ones_own_gets_a_short_opening(rlgames):
    players = (f"player.checkpoint={untrained('nim.py:GAME')}", "opponent=network", "opponent.checkpoint=untrained")
    assert rlgames("evaluate", "game=nim.py:GAME", *players, "games=200", "out=run").status == 0
    result = result_of("run")
    assert (result["random_turns"], result["different_games"]) == (2, 10)  # from 4 to 8 sticks are left, for each side


def test_a_game_with_only_the_first_fields_trains_with_no_config(rlgames):
    assert rlgames("train", "game=nim.py:GAME", "games=4000", "out=run").status == 0
    network = library.load("run", game="nim.py:GAME")
    assert (network.equity([[sticks] for sticks in range(1, 9)]) > 0).tolist() == [True, True, True, False] * 2


def test_pig_learns_and_plays_with_every_search(rlgames):
    assert rlgames("train", PIG, "games=8000", "eval.opponents=[random]", "td.luck=true", "out=run").status == 0
    assert result_of("run")["evaluations"]["random"]["win_rate"]["low"] > 0.6
    for words in ("network", "lookahead", "rollout player.trials=12", "mcts player.simulations=50"):
        match = ("evaluate", PIG, *f"player={words}".split(), "player.checkpoint=run", "games=4")
        assert rlgames(*match, "luck=true", "judge=run").status == 0
    assert "verdict by decisions" in rlgames("compare", PIG, "checkpoint=run", "games=8", "decision_trials=4").out
    with pytest.raises(ValueError, match="which is not built in"):
        library.load("run")


def test_an_own_game_resumes_exactly_and_only_when_it_is_named_again(rlgames, monkeypatch):
    words = ("train", PIG, "games=200", "td.games_per_round=20", "checkpoint_every=20", "eval.opponents=[]")
    assert rlgames(*words, "out=whole").status == 0
    fail_write(monkeypatch, 13)
    assert rlgames(*words, "out=broken").status == 1
    assert "runs only if you name it" in rlgames("train", "resume=broken").err
    assert "resumed at" in rlgames("train", "resume=broken", "trust=pig.py:PIG").out
    assert weights_in("broken") == weights_in("whole")


def test_an_edit_to_the_rules_is_seen_at_once(rlgames):
    best = []
    for most in (3, 2):
        Path("nim.py").write_text(NIM.replace("MOST = 3", f"MOST = {most}"))
        assert rlgames("analyze", "game=nim.py:GAME", "player=mcts", f"out={most}").status == 0
        best.append(result_of(str(most))["moves"][0]["move"])
    assert best == [2, 1]


def test_an_own_game_travels_to_a_cluster(rlgames):
    match = ("evaluate", PIG, f"player.checkpoint={untrained('pig.py:PIG')}", "games=40")
    assert rlgames(*match, "out=here").status == 0
    with LoopbackCluster(workers=1) as machines:
        assert rlgames(*match, f"cluster={machines.address}", "out=there").status == 0
    assert figures_of("there") == figures_of("here")


@pytest.mark.parametrize(
    ("file", "before", "after", "words", "cause"),
    [
        ("nim", "state[0] -= move", "state[0] -= mvoe", "", "nim.py, line 16"),
        ("nim", "@inline\ndef result", "def result", "", "need `@inline`"),
        ("nim", "max_moves=3", "max_moves=2", "", "wrote 3 moves, and `max_moves` is 2"),
        ("nim", "return 1 if", "return 2 if", "", "`result` gave 2 points"),
        ("nim", 'name="nim"', 'name="backgammon"', "", "has the name of the built-in"),
        ("nim", "np.array([10])", "np.array([1.5])", "", "`start` must be one row of whole numbers"),
        ("nim", "GAME =", "GAME = 5; _ =", "", "must be a Game"),
        ("nim", "", "", "model.encoding=tesauro", "nim has no encoding tesauro"),
        ("nim", "", "", "model.head=sigmoid", "Use softmax for nim"),
        ("nim", "draw=str", "draw=lambda state: state[1]", "", "nim.py, line 22"),
        ("nim", "draw=str", "draw=str, symmetries=[np.sum]", "", "each of `symmetries`"),
        ("pig", "below(bits, 6)", "below(bits, 5)", "", "not as `probabilities` says"),
        ("pig", "    probabilities=[1 / 6] * 6,\n", "", "td.target=one_roll", "needs the game's `probabilities`"),
    ],
)
def test_a_mistake_in_an_own_game_is_named(rlgames, file, before, after, words, cause):
    path = Path(f"{file}.py")
    path.write_text(path.read_text().replace(before, after))
    status, _, message = rlgames("train", PIG if file == "pig" else "game=nim.py:GAME", *words.split(), "out=run")
    assert (status, cause in message, message.count("\n")) == (2, True, 1), message
    assert not Path("run").exists()
