import threading
import tracemalloc
from functools import cache

import numpy as np
import pytest

import rlgames as library
from rlgames.games import load_game
from rlgames.games.backgammon import GAME
from rlgames.games.backgammon.dice import OPENING_PROBABILITY, ROLL_PROBABILITY, roll_of
from rlgames.games.batch import batch, sample_afterstates, successors
from rlgames.games.contract import ONGOING
from rlgames.games.reading import read_situation
from rlgames.models.backend import Backend
from rlgames.models.checkpoint import load_network
from rlgames.models.network import ValueNetwork
from rlgames.models.settings import ModelSettings
from rlgames.parallel import Stopped, map_chunks
from rlgames.players import Lookahead, Network, Rollout
from rlgames.search.lookahead import look_ahead
from rlgames.search.luck import judge_rolls
from tests import naive
from tests.support import (
    OWN_NIM,
    afterstates,
    equity,
    opened,
    played_positions,
    position,
    turn_of,
    untrained,
)

OPENING = turn_of(GAME.start, roll_of((3, 1)))
LATE = position({6: 1, 4: 2, 2: 1}, {5: 2, 3: 1, 22: 1}).board


def frozen(name, evaluator="fused"):
    return Backend("cpu", evaluator).freeze(load_network(name))


@pytest.mark.parametrize(("evaluator", "plies", "boards"), [("fused", 1, 20), ("fused", 2, 6), ("torch", 2, 1)])
def test_look_ahead_agrees_with_the_naive_twin(evaluator, plies, boards):
    after = np.concatenate([played_positions()[0][::47][:boards], [LATE, LATE]])
    expected = [naive.look_ahead(frozen("novice"), board, plies) for board in after[:-1]]
    found = look_ahead(frozen("novice", evaluator), after, plies)
    np.testing.assert_allclose(found, [*expected, expected[-1]], atol=1e-5)


@pytest.mark.parametrize("plies", [3, 4])
def test_deep_look_ahead_agrees_with_the_naive_twin(plies):
    after = position({5: 1, 2: 1}, {6: 1, 3: 1, 1: 1} if plies == 3 else {6: 1, 4: 1}).board
    expected = naive.look_ahead(frozen("novice"), after, plies)
    np.testing.assert_allclose(look_ahead(frozen("novice"), after[None], plies)[0], expected, atol=1e-5)


def test_finished_games_are_exact_whatever_the_network():
    untrained = Backend().freeze(ValueNetwork(ModelSettings(hidden=(4,))))
    after = position({1: 1}, {6: 1}).board[None]  # the opponent misses with 9 throws of 36
    np.testing.assert_allclose(look_ahead(untrained, after, 2)[0], [0, 0, 0.25, 0.75, 0, 0], atol=1e-7)


@pytest.mark.slow
def test_the_player_picks_the_best_searched_candidate():
    turn, evaluator = turn_of(*(column[5:200:13] for column in played_positions())), frozen("novice")
    chosen = opened(Lookahead("novice", 1, 3)).choose(turn)
    for i, move in enumerate(chosen):
        one = turn_of(turn.states[i], turn.chances[i])
        top = np.array([ranked.move for ranked in opened(Network("novice")).rank(one)[:3]])
        values = [
            naive.look_ahead(evaluator, after, 1) for after in afterstates(one.states, top, np.array([0, len(top)]))
        ]
        assert move == top[equity(np.array(values)).argmax()]
    assert not np.array_equal(chosen, opened(Network("novice")).choose(turn))
    assert np.array_equal(opened(Lookahead("novice", 2, 1)).choose(turn), opened(Network("novice")).choose(turn))


@pytest.mark.parametrize(
    ("player", "effort"), [(Lookahead("novice", 1, 2), "plies"), (Rollout("novice", 2, 3, window=None), "trials")]
)
def test_a_move_that_was_not_searched_never_outranks_one_that_was(player, effort):
    agent, tempted = opened(player), 0
    for board, roll in zip(*(column[:60] for column in played_positions()), strict=True):
        figures = [ranked.figures for ranked in agent.rank(turn_of(board, roll))]
        assert [bool(each[effort]) for each in figures] == [number < 2 for number in range(len(figures))]
        tempted += any(each["equity"] > figures[1]["equity"] for each in figures[2:])
    assert tempted


def test_an_equity_window_is_an_option():
    def searched(**settings):
        return sum(ranked.figures["plies"] for ranked in opened(Lookahead("best", 1, 16, **settings)).rank(OPENING))

    assert searched(prune=False) == 16 > searched(window=0.25) > searched() >= searched(window=0) == 1


def test_a_pruned_player_searches_deeper_only_what_is_close_at_one_ply():
    turn = turn_of(*(column[:60] for column in played_positions()))
    usual, with_window = (opened(Lookahead(prune=True, window=window)) for window in (None, 0.16))
    shallow, expected = opened(Lookahead(plies=1, prune=True)), []
    for one in map(turn_of, turn.states, turn.chances):
        searched = [each for each in shallow.rank(one) if each.figures["plies"]]
        close = [each.move for each in searched if each.figures["loss"] <= 0.015]
        deep = usual.rank(one)
        assert sum(each.figures["plies"] for each in deep) == 2 * len(searched)
        expected.append(next(each.move for each in deep if each.move in close))
    usual.leaves = 0
    assert usual.choose(turn).tolist() == expected
    with_window.choose(turn)
    assert usual.leaves < 0.8 * with_window.leaves


def test_pruning_is_the_default_and_costs_a_search_little():
    turn = turn_of(*(column[:200:5] for column in played_positions()))
    usual, whole = opened(Lookahead(candidates=1)), opened(Lookahead(candidates=1, prune=False))
    found, expected = (agent.analyse(turn, None, choice_only=False) for agent in (usual, whole))
    assert usual.leaves < 0.3 * whole.leaves
    assert np.abs(found.equities - expected.equities)[found.plies > 0].mean() < 0.004


def test_four_plies_stop_at_once_and_stay_small():
    stop, evaluator, calls = threading.Event(), frozen("novice"), []

    class Watched:
        game = GAME

        def best(self, positions, rolls, utility):
            calls.append(len(positions))
            if len(calls) == 8:
                stop.set()
            return evaluator.best(positions, rolls)

    tracemalloc.start()
    with pytest.raises(Stopped):
        list(map_chunks(lambda after: look_ahead(Watched(), after, 4), [played_positions()[0][12:60]], 1, stop))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(calls) == 8
    assert peak < 50 * 2**20


@pytest.mark.parametrize(("opening", "weights"), [(False, ROLL_PROBABILITY), (True, OPENING_PROBABILITY)])
def test_luck_averages_to_nothing(opening, weights):
    _, luck = judge_rolls(frozen("best"), np.tile(GAME.start, (21, 1)), np.arange(21), opening)
    np.testing.assert_allclose(weights @ luck, 0, atol=1e-7)
    assert equity(luck)[roll_of((3, 1))] > 0.05 > 0 > equity(luck)[roll_of((4, 1))]


@pytest.mark.parametrize("plies", [1, 2, 3])
@pytest.mark.parametrize("name", ["connect_four", OWN_NIM], ids=["connect_four", "nim"])
@pytest.mark.slow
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


@pytest.mark.slow
def test_minimax_takes_the_sooner_of_two_wins_and_the_later_of_two_losses():
    game, player = load_game("tic_tac_toe"), Lookahead(untrained("tic_tac_toe"), 4, 9)
    agent = opened(player, game)
    assert agent.choose(turn_of(read_situation(game, "125").state))[0] == 9  # every move loses, and all others at once
    ranking = agent.rank(turn_of(read_situation(game, "1259").state))
    assert {move for move, _ in ranking[:2]} == {4, 7}  # which make two threats
