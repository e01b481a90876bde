"""What every game and every player must do. Registering one is enough to be tested here."""

import pickle
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import rlgames
from rlgames import api
from rlgames.errors import InputError
from rlgames.games import game_names, load_game
from rlgames.games.batch import batch, moves_of
from rlgames.games.contract import ONGOING
from rlgames.players.player import PLAYERS
from tests.support import opened, turn_of

pytestmark = pytest.mark.slow

QUICK = {"plies": 1, "candidates": 2, "trials": 4, "truncate": 2, "simulations": 30, "code": "tests.own:any_move"}
NAMES = [pytest.param(name, marks=[pytest.mark.gnubg] * (name == "gnubg")) for name in PLAYERS]


def quick(name):
    return PLAYERS[name](**{key: value for key, value in QUICK.items() if key in PLAYERS[name]().to_dict()})


@pytest.mark.parametrize("name", game_names())
def test_a_game_has_distinct_moves_and_ends_with_a_result(name):
    game, rng = load_game(name), np.random.default_rng(0)
    rules, states, turn = batch(game), np.tile(game.start, (50, 1)), 0
    assert game.name == name
    while len(states):
        events = rules.chances(rng.integers(2**62, size=len(states)), turn)
        moves = moves_of(game, states[0], events[0])
        assert 1 <= len(set(moves)) == len(moves) <= game.max_moves
        assert 0 <= events.min() <= events.max() < game.events
        assert game.draw(states[0]).strip()
        results = rules.advance(
            states, events, rules.random_moves(states, events, rng.integers(2**62, size=len(states)))
        )
        assert np.array_equal(results, rules.results(states))
        assert np.all((results == ONGOING) | (np.abs(results) <= game.max_points))
        states, turn = states[results == ONGOING], turn + 1


@pytest.mark.parametrize("game", [name for name in game_names() if not name[-1].isdigit()])  # one hypergammon will do
@pytest.mark.parametrize("name", NAMES)
def test_a_player_plays_a_game_or_says_that_it_cannot(game, name):
    player, rules = quick(name), load_game(game)
    if (name, game) == ("perfect", "hypergammon"):
        rules = load_game(game := "hypergammon_1")  # which is solved in a moment
    if player.checkpoints and name != "perfect" and game != "backgammon":
        rlgames.save(rlgames.new_model(game=game, seed=0, hidden=[8]), "untrained")
        player = replace(player, checkpoint="untrained")
    assert pickle.loads(pickle.dumps(player)) == type(player).from_dict(player.to_dict()) == player
    settings = {"game": game, "player": player, "opponent": quick("random"), "games": 6}
    if not player.plays(rules):
        with pytest.raises(InputError, match=f"{name} cannot play {game}"):
            api.evaluate(api.EvaluateSettings(**settings))
        return

    one, three = (api.evaluate(api.EvaluateSettings(**settings, threads=threads), quiet=True) for threads in (1, 3))
    assert (one.ppg, one.decisions, one.leaves) == (three.ppg, three.decisions, three.leaves)
    if name not in ("random", "own") and "untrained" not in player.checkpoints and "hypergammon" not in game:
        assert one.ppg.mean > 0  # hypergammon has too much luck for six games

    with closing(opened(player, game)) as chooser, closing(opened(player, game)) as ranker:
        ranking = [ranked.move for ranked in ranker.rank(turn_of(rules.start))]
        assert ranking[0] == chooser.choose(turn_of(rules.start))[0]
    assert sorted(ranking) == sorted(moves_of(rules, rules.start, 0))
    dice = (2, 1) if rules.has_dice else None
    assert len(api.analyze(api.AnalyzeSettings(game=game, player=player, dice=dice), quiet=True).moves) == len(ranking)
