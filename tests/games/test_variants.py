"""Nackgammon and the hypergammons: one rules module, with another start and number of checkers."""

import numpy as np
import pytest

import rlgames as library
from rlgames.errors import InputError
from rlgames.games import load_game
from rlgames.games.backgammon import Position
from rlgames.games.batch import batch, sample_afterstates
from rlgames.games.contract import ONGOING
from rlgames.games.options import Options
from rlgames.models.backend import Backend
from tests.support import TINY, position, refused, result_of, rows, succeeds, train

STARTS = {
    "nackgammon": {24: 2, 23: 2, 13: 4, 8: 3, 6: 4},
    "hypergammon": {24: 1, 23: 1, 22: 1},
    "hypergammon_2": {24: 1, 23: 1},
    "hypergammon_1": {24: 1},
}


@pytest.mark.parametrize("name", STARTS)
def test_a_variant_starts_with_nothing_off_and_reads_its_own_ids(name):
    game = load_game(name)
    assert np.array_equal(game.start[1:27], position(STARTS[name], STARTS[name]).board[1:27])
    assert not game.start[[0, 27]].any()
    assert "0 on the bar, 0 off" in game.draw(game.start)
    assert np.array_equal(game.parse(game.identify(game.start)).state, game.start)


def test_a_position_keeps_its_checkers_and_refuses_too_many():
    start = Position.of_board(load_game("hypergammon").start)
    assert start == Position.parse(start.id, checkers=3) == eval(repr(start)) != Position.parse(start.id)
    assert {move.after.checkers for move in start.legal_moves((6, 5))} == {3}
    with pytest.raises(InputError, match="has 15 checkers, and the most is 3"):
        load_game("hypergammon").parse("4HPwATDgc/ABMA")


def test_the_rules_of_one_checker_give_gnu_backgammons_exact_chances():
    """Value iteration over every position, which any wrong move, ending or gammon would throw off."""
    game = load_game("hypergammon_1")
    rules, points = batch(game), range(1, 26)
    pairs = [(ours, theirs) for ours in points for theirs in points if ours + theirs != 25]
    states = np.array([position({ours: 1}, {theirs: 1}).state_in(game) for ours, theirs in pairs])
    options = Options.of(game, np.repeat(states, 21, axis=0), np.tile(np.arange(21), len(states)))
    numbers = {state.tobytes(): number for number, state in enumerate(states)}
    following = np.array([numbers.get(state.tobytes(), 0) for state in rules.positions_after(options.afterstates)])
    results, values = rules.results_after(options.afterstates), np.zeros((len(states), 6))
    for _ in range(150):
        after = np.where(results[:, None] == ONGOING, values[following, ::-1], game.outcomes.certain(results))
        best = after[options.rows(options.best(game.outcomes.equity(after)))].reshape(-1, 21, 6)
        values = np.einsum("r,nro->no", game.probabilities_on(1), best)
    for row in (row for row in rows("hypergammon") if row["checkers"] == 1):
        found = values[numbers[game.parse(row["position"]).state.tobytes()]]
        chances = [found[:3].sum(), found[:2].sum(), found[0], found[4:].sum(), found[5]]
        assert chances == pytest.approx(row["chances"], abs=2e-4)


@pytest.mark.parametrize("name", STARTS)
def test_the_evaluators_agree_in_each_variant(name):
    network = library.new_model(game=name, seed=0, hidden=[20], pruner=8, encoding="tesauro")
    positions = batch(network.game).positions_after(sample_afterstates(network.game))
    rolls = np.arange(len(positions)) % 21
    fused, plain = (Backend("cpu", kind).freeze(network).best(positions, rolls) for kind in ("fused", "torch"))
    np.testing.assert_allclose(*(network.game.outcomes.equity(each.outcomes) for each in (fused, plain)), atol=1e-5)
    np.testing.assert_allclose(network(fused.after).detach(), fused.outcomes, atol=1e-5)
    assert (fused.outcomes == 1).any()


@pytest.mark.slow
@pytest.mark.parametrize("words", [(), ("experiment=td_gammon",)])
def test_hypergammon_learns_on_the_fused_evaluator(rlgames, words):
    shown = succeeds(
        rlgames("train", "game=hypergammon", *words, "games=3000", "eval.every=3000", "eval.games=2000", "out=run")
    )
    first, last = result_of("run")["matches"][0], result_of("run")["matches"][-1]
    assert "Evaluator: fused" in shown
    assert last["ppg"]["low"] > first["ppg"]["high"]


def test_a_checkpoint_for_another_game_is_refused_by_name(rlgames):
    train("game=nackgammon", *TINY, "games=20", "out=nack")
    for line, cause in [
        ("evaluate player.checkpoint=nack", "it is for nackgammon, and the game is backgammon. Give game=nackgammon"),
        ("train game=hypergammon init=nack", "it is for nackgammon, and the game is hypergammon"),
        ("evaluate game=nackgammon", "ships no network `best` for nackgammon"),
        ("evaluate game=nackgammon player.checkpoint=nack export=a.mat", "only backgammon games"),
        ("evaluate game=hypergammon player=gnubg", "gnubg cannot play hypergammon"),
    ]:
        assert cause in refused(rlgames(*line.split()))
