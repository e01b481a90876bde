"""Matches whose pairs of games begin from given positions."""

import json
from pathlib import Path

import numpy as np
import pytest

from rlgames import api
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
from tests.stopping import figures_of, stopped_after
from tests.support import OWN_PIG, played_positions, position, refused, result_of, succeeds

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


def test_a_stopped_match_goes_on_only_with_the_same_positions(rlgames):
    words = ("evaluate", "player=random", "starts=starts.txt", "games=1100")
    Path("starts.txt").write_text(text := "\n".join(map(GAME.identify, played_positions()[0][-3:])))
    assert "one of the 3 different positions in starts.txt, with a new roll" in succeeds(rlgames(*words, "out=whole"))
    assert result_of("whole")["starts"]["positions"] == 3
    assert result_of("whole")["decisions"]["player"] < 3 * 1100
    with stopped_after(1):
        rlgames(*words, "out=broken")
    Path("starts.txt").write_text(text.partition("\n")[2])
    for folder in ("broken", "whole"):
        assert "the digest of starts is" in refused(rlgames("evaluate", f"resume={folder}"))
    Path("starts.txt").write_text(f"# only a comment is new\n{text}")
    succeeds(rlgames("evaluate", "resume=broken"))
    assert figures_of("broken") == figures_of("whole")


def test_without_dice_no_random_moves_follow_the_start_and_one_pair_proves_nothing():
    Path("starts").write_text("12")
    settings = api.EvaluateSettings(
        game="tic_tac_toe", player="perfect", opponent="perfect", starts="starts", games=200
    )
    result = api.evaluate(settings, quiet=True)
    assert (result.random_turns, result.different_games, result.draw_rate.mean) == (0, 2, 0)
    assert (result.ppg.low, result.ppg.high) == (-1, 1)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"export": "games.mat"}, "export: .* usual start"),
        ({"match_length": 3}, "starts: is for single games"),
        ({"game": "hypergammon_1", "exact": True}, "starts: is for a match that is played"),
        ({"game": "tic_tac_toe"}, "starts: rlgames ships no `rare` for tic_tac_toe"),
        ({"starts": "nowhere"}, "^starts: cannot read nowhere"),
    ],
)
def test_what_does_not_go_with_starts_is_refused_before_a_folder_is_made(keys, cause):
    with pytest.raises(InputError, match=cause):
        api.evaluate(api.EvaluateSettings(**{"starts": "shipped:rare", **keys}))
    assert not list(Path().iterdir())
