"""What the rules settle is never left to a network: impossible outcomes, and moves that end the game."""

import numpy as np
import pytest
import torch

import rlgames
from rlgames import api
from rlgames.compiled.jit import kernel
from rlgames.games.backgammon import GAME, Position
from rlgames.games.backgammon.board import keeps_most_points
from rlgames.games.backgammon.dice import roll_of
from rlgames.games.backgammon.formats.identifiers import counts_of
from rlgames.games.batch import batch
from rlgames.models.backend import Backend
from rlgames.models.checkpoint import load_network, save_network
from rlgames.models.network import ValueNetwork
from rlgames.models.settings import ModelSettings
from rlgames.players import Lookahead, Network, Rollout
from tests.support import (
    RULES,
    afterstates,
    limits_of,
    opened,
    played_positions,
    points_of,
    position,
    self_play,
    turn_of,
)

PLAYERS = {
    "network": Network,
    "1 ply": lambda name: Lookahead(name, 1, 2),
    "2 plies": lambda name: Lookahead(name, 2, 2, prune=True),
    "rollout": lambda name: Rollout(name, 2, 3),
    "rollout less luck": lambda name: Rollout(name, 3, 2, 1, True),
}


def most_lost(loser, winner):
    """The most points that a side can still lose, from each side's 25 counts."""
    if sum(loser) < 15:
        return 1
    loser_last, winner_last = (max((p for p in range(1, 26) if side[p - 1]), default=0) for side in (loser, winner))
    can_be_hit = loser_last + winner_last > 25
    return 3 if can_be_hit or loser_last >= 19 else 2


def only_possible(own, opposing, outcomes):
    wins, losses = [0.0] * 3, [0.0] * 3
    for points in (1, 2, 3):
        wins[min(points, most_lost(opposing, own)) - 1] += outcomes[3 - points]
        losses[min(points, most_lost(own, opposing)) - 1] += outcomes[2 + points]
    return wins[::-1] + losses


def impossible(after):
    """[n, 6]: which outcomes can no longer happen."""
    return np.array([only_possible(*counts_of(board), [1] * 6) for board in after]) == 0


def untrained(head="softmax"):
    return ValueNetwork(ModelSettings(hidden=(8,), head=head), seed=3)


def test_the_limits_agree_with_their_twin():
    boards = played_positions(60)[0]
    expected = [(most_lost(theirs, ours), most_lost(ours, theirs)) for ours, theirs in map(counts_of, boards)]
    assert len(set(expected)) == 9
    assert np.array_equal(limits_of(boards), expected)


def test_no_game_ends_with_a_result_that_was_ruled_out():
    played = rlgames.self_play(untrained(), 300)
    for game in range(300):
        boards = played.afterstates[played.game == game]
        limits, points = limits_of(boards)[::-1], points_of(boards)[-1]
        assert (limits[::2, 0] >= points).all()
        assert (limits[1::2, 1] >= points).all()


@pytest.mark.parametrize("evaluator", ["fused", "torch"])
@pytest.mark.parametrize("head", ["softmax", "sigmoid"])
@pytest.mark.parametrize(("lam", "luck"), [(0.5, False), (0.5, True), (None, False)])
def test_values_and_targets_are_exactly_zero_for_what_cannot_happen(evaluator, head, lam, luck):
    frozen = Backend("cpu", evaluator).freeze(untrained(head))
    samples = self_play(frozen, 1, range(3), lam, luck)
    ruled_out = impossible(samples.after)
    assert ruled_out[:, [0, 1, 4, 5]].any(axis=0).all()
    for outcomes in (samples.targets, frozen.outcomes(samples.after)):
        assert not outcomes[ruled_out].any()
        np.testing.assert_allclose(outcomes.sum(axis=1), 1, atol=1e-4)


@pytest.mark.parametrize("player", PLAYERS)
def test_a_side_with_checkers_off_loses_no_gammon(player):
    settings = api.AnalyzeSettings(player=PLAYERS[player]("best"), position="YEYF4TnO7w4AAA", dice=(5, 4))
    moves = {move["move"]: move["outcomes"] for move in api.analyze(settings, quiet=True).moves}
    assert moves["5/off 4/off"][4:] == [0, 0]


@pytest.mark.parametrize("evaluator", ["fused", "torch"])
@pytest.mark.parametrize("player", PLAYERS)
def test_a_player_ends_the_game_when_nothing_more_can_be_won(tmp_path, evaluator, player):
    sure = untrained()
    sure.body.layers[-1].bias.data[:3] += 30  # it takes every game for won, so that moves tie
    save_network(tmp_path / "sure", sure, {}, {})
    boards = [Position.parse("27YBACAIAAAAAA").board]
    for theirs in ({6: 5, 2: 4}, {6: 10, 12: 5}, {6: 14, 19: 1}):  # a single game, a gammon, a backgammon
        boards += [position({high: 1, low: 1}, theirs).board for high in range(2, 6) for low in range(1, high)]
    positions, rolls = np.repeat(boards, 21, axis=0), np.tile(np.arange(21), len(boards))
    moves, starts = batch(GAME).expand(positions, rolls)
    most = np.maximum.reduceat(points_of(afterstates(positions, moves, starts)), starts[:-1])
    has_choice = (most > 0) & (np.diff(starts) > 1)
    assert has_choice[roll_of((6, 2))]
    assert set(most[has_choice]) == {1, 2, 3}
    turn = turn_of(positions[has_choice], rolls[has_choice])
    for name in ("best", str(tmp_path / "sure")):
        agent = opened(PLAYERS[player](name), evaluator=evaluator)
        chosen = agent.choose(turn)
        after = afterstates(turn.states, chosen, np.arange(len(chosen) + 1))
        assert np.array_equal(points_of(after), most[has_choice])
        assert agent.rank(turn_of(turn.states[0], turn.chances[0]))[0].move == chosen[0]


def test_the_chance_of_winning_does_not_move():
    network, boards = load_network("best_1"), played_positions()[0]
    raw = network.estimates(torch.from_numpy(boards)).detach().numpy()
    ruled = Backend().freeze(network).outcomes(boards)
    assert abs(ruled - raw).max() > 0.01
    np.testing.assert_allclose(ruled[:, :3].sum(axis=1), raw[:, :3].sum(axis=1), atol=1e-5)


def test_no_move_changes_the_most_points_of_a_position_that_is_said_to_keep_them():
    positions, rolls = played_positions(60)
    moves, starts = RULES.expand(positions, rolls)
    steps = [-(-int(move).bit_length() // 8) for move in moves[starts[:-1]]]
    keeps = np.array([_keeps_most_points(*each) for each in zip(positions, steps, strict=True)])
    before = np.repeat(limits_of(positions), np.diff(starts), axis=0)
    after = afterstates(positions, moves, starts)
    changes = (limits_of(after) != before).any(axis=1) | (after[:, 0] == 15)
    assert keeps.mean() > 0.8
    assert changes.any()
    assert not changes[np.repeat(keeps, np.diff(starts))].any()


@kernel
def _keeps_most_points(position, steps):
    return keeps_most_points(position, steps)
