"""Matches whose pairs of games begin from given positions."""

import json
from pathlib import Path

import numpy as np
import pytest

from rlgames.errors import InputError
from rlgames.evaluation.matches.play import Match
from rlgames.evaluation.matches.results import summarise
from rlgames.evaluation.matches.starts import read_starts, shuffled
from rlgames.games import load_game
from rlgames.games.backgammon import GAME
from rlgames.games.reading import read_situation
from rlgames.games.stakes import Stakes
from rlgames.players import Network, Perfect, Pubeval, Random
from rlgames.players.loaded import LoadedPlayers
from rlgames.search.cube.match_equities import match_equities
from tests.support import OWN_PIG, played_positions, position

NEEDS_A_DOUBLE = position({1: 4}, {1: 1}).board[None]


def seen_in(match, pairs):
    seen = []
    match.play_pairs(pairs, seen.append)
    return seen


def test_each_pair_takes_the_next_start_with_seats_swapped():
    starts = played_positions()[0][100:103]
    match = Match(LoadedPlayers.prepare(GAME, []), Pubeval(), Random(), 0, starts=starts)
    ours, theirs, *_ = seen_in(match, range(2, 6))
    assert (ours.side, theirs.side) == (0, 1)
    assert np.array_equal(ours.turn.states, starts[[2, 0, 1, 2]])
    assert np.array_equal(theirs.turn.states, ours.turn.states)
    assert np.array_equal(theirs.turn.chances, ours.turn.chances)


def test_the_first_roll_may_be_a_double_and_its_luck_is_judged_so():
    loaded = LoadedPlayers.prepare(GAME, [Network("novice")])
    scores = Match(loaded, Pubeval(), Pubeval(), 0, judge="novice", starts=NEEDS_A_DOUBLE).play_pairs(range(600))
    points, luck = scores.points[:, 0], GAME.outcomes.equity(scores.luck[:, 0])
    assert (points > 0).mean() == pytest.approx(1 / 6, abs=0.05)
    assert (points - luck).mean() == pytest.approx(-2 / 3, abs=0.04)
    assert (points - luck).std() < points.std() / 4


def test_the_side_on_roll_may_double_at_once():
    loaded = LoadedPlayers.prepare(GAME, [Network()]).with_cube(match_equities(None))
    starts = position({4: 3}, {6: 6}).board[None]
    scores = Match(loaded, Network(), Network(), 0, record=True, stakes=Stakes(), starts=starts).play_pairs(range(2))
    assert scores.points.tolist() == [[1, -1]] * 2
    assert [game.turns for (game,) in scores.cube.records] == [[]] * 4


@pytest.mark.parametrize(("random_turns", "different"), [(0, 4), (1, 26)])
def test_without_dice_few_starts_give_few_different_games(random_turns, different):
    game = load_game("tic_tac_toe")
    starts = np.array([read_situation(game, moves).state for moves in ("12", "153")])
    loaded = LoadedPlayers.prepare(game, [Perfect()])
    match = Match(loaded, Perfect(), Perfect(), 0, random_turns=random_turns, starts=starts)
    assert summarise(match.play_pairs(range(200)), game).different_games == different


def test_the_order_of_the_starts_follows_the_seed():
    starts = np.arange(50)[:, None]
    assert np.array_equal(shuffled(starts, 1), shuffled(starts, 1))
    assert not np.array_equal(shuffled(starts, 1), shuffled(starts, 2))
    assert np.array_equal(np.sort(shuffled(starts, 1), axis=0), starts)


def test_a_game_without_identifiers_has_its_states_in_the_rows():
    game = load_game(OWN_PIG)
    Path("rows").write_text(json.dumps({"state": game.start.tolist(), "event": 1, "moves": [[0, 0.0]]}))
    assert np.array_equal(read_starts(game, "rows", "starts"), [game.start])
    Path("rows").write_text('{"state": [1]}')
    with pytest.raises(InputError, match="rows, line 1: state must have the shape"):
        read_starts(game, "rows", "starts")
