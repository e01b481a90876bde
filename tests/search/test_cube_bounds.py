"""Every kind of cube keeps within the bounds that the rules give."""

from functools import cache

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rlgames.games import load_game
from rlgames.games.backgammon import GAME
from rlgames.games.batch import batch
from rlgames.games.stakes import CENTRED, CUBE_LIMIT, MINE, THEIRS, Offer, Stakes
from rlgames.models.evaluator import CubeColumn, Evaluator
from rlgames.players import Lookahead, Network, Perfect, Rollout
from rlgames.players.loaded import LoadedPlayers
from rlgames.players.network import NetworkAgent
from rlgames.reporting.positions import cube_record
from rlgames.search.cube.match_equities import match_equities
from rlgames.search.cube.model import CubeModel
from rlgames.search.graph import graph
from tests.support import RULES, played_positions, position, turn_of

TABLE = match_equities(None)
ROUNDING = 1e-5
NO_GAMMONS = GAME.parse("XGID=-ABB-B----------------ach-:0:0:1:00:0:0:0:0:10").state
LAST_ROLL = position({3: 2}, {1: 1}).board  # 17 rolls of 36 win
UNSEARCHED = {"formula": Network("best_formula"), "learnt": Network("best_cube"), "weak": Network("novice")}
SEARCHES = {
    "1 ply": Lookahead("best_cube", plies=1, candidates=2, prune=True),
    "2 plies": Lookahead("best_cube", plies=2, candidates=1, prune=True),
    "rollout": Rollout("best_cube", trials=3, candidates=2, truncate=6),
    "rollout less luck": Rollout("novice", trials=2, candidates=2, truncate=3, luck=True),
}


class WildlyLearnt(Evaluator):
    """A network whose learnt cube is noise."""

    game = GAME

    def outcomes(self, after):
        return agent_of(Network("novice")).model.evaluator.outcomes(after)

    def cube_corrections(self, after, outcomes):
        return 2 * np.sin(after @ np.arange(after.shape[1] * len(CubeColumn)).reshape(-1, len(CubeColumn)) ** 2)


@cache
def agent_of(player, game="backgammon"):
    if player == "wild":
        return NetworkAgent(WildlyLearnt(), TABLE)
    return player.open(LoadedPlayers.prepare(game, [player]).with_cube(TABLE))


def kinds(players, *others):
    return pytest.mark.parametrize("player", [*players.values(), *others], ids=[*players, *others])


def values_of(agent, boards, stakes):
    boards = np.atleast_2d(boards).copy()
    return agent.cube_values(Offer(boards, stakes.rows(len(boards)), np.arange(len(boards))))


def paid(agent, stakes):
    """The equity of each way for the game to end at the present cube."""
    results = np.sign(GAME.outcomes.points) if stakes.jacoby and stakes.owner == CENTRED else GAME.outcomes.points
    worths = np.concatenate([agent.model.payoffs(stakes.rows(), int(result)) for result in results])
    return agent.model.equities(worths, stakes.rows(len(worths)))


def cubeless(agent, boards, stakes):
    return agent.position_outcomes(turn_of(boards)) @ paid(agent, stakes)


def home_board(most):
    return st.lists(st.integers(1, 6), min_size=1, max_size=most).map(lambda at: {p: at.count(p) for p in at})


off_with_any_roll = st.sampled_from([{1: 1}, {2: 1}, {3: 1}, {1: 2}, {1: 1, 2: 1}])
last_rolls = st.builds(position, home_board(4), off_with_any_roll).map(lambda each: each.board)
sure_wins = st.builds(position, off_with_any_roll, home_board(15)).map(lambda each: each.board)
bear_offs = st.builds(position, home_board(15), home_board(15)).map(lambda each: each.board)
any_board = bear_offs | last_rolls | st.deferred(lambda: st.sampled_from(list(played_positions()[0])))
owners = st.sampled_from([MINE, CENTRED, THEIRS])


@st.composite
def any_stakes(draw):
    if draw(st.booleans()):
        cube, has_no_cube = draw(st.sampled_from([1, 2, 16, CUBE_LIMIT // 2, CUBE_LIMIT])), draw(st.integers(0, 9)) == 9
        return Stakes(cube, draw(owners), crawford=has_no_cube, jacoby=draw(st.booleans()))
    score = draw(st.tuples(*[st.integers(1, 7) | st.integers(1, 25)] * 2))
    if min(score) == 1 < max(score) and draw(st.booleans()):
        return Stakes(1, CENTRED, *score, crawford=True)
    return Stakes(draw(st.sampled_from([1, 2, 4, 8])), draw(owners), *score)


def assert_at_most(lower, higher, slack=ROUNDING):
    np.testing.assert_array_less(lower, np.add(higher, slack))


def assert_within_what_can_be_paid(agent, boards, stakes):
    """Where no gammon can happen or count, that is a pass."""
    (won, lost), payoffs = batch(agent.game).limits(boards).T, paid(agent, stakes)
    values = values_of(agent, boards, stakes)
    assert_at_most(values.no_double, payoffs[3 - won])
    assert_at_most(payoffs[2 + lost], values.no_double)
    assert values.doubles[(values.double_take >= values.double_pass) & (payoffs[3 - won] == payoffs[2])].all()
    if stakes.may_double and stakes.cube <= 2 and not (stakes.away or stakes.jacoby):
        assert_at_most(values.double_take, 2 * values.no_double, 1e-3)  # the doubled cube is nearer to its limit


def assert_access_never_hurts(agent, boards, stakes, slack=ROUNDING):
    stakes = stakes._replace(jacoby=False)
    theirs, centred, mine = (
        values_of(agent, boards, stakes._replace(owner=owner)).no_double for owner in (THEIRS, CENTRED, MINE)
    )
    assert_at_most(theirs, centred, slack)
    assert_at_most(centred, mine, slack)
    return theirs, mine


@kinds(UNSEARCHED | SEARCHES, "wild")
@settings(max_examples=40)
@given(board=any_board, stakes=any_stakes())
@example(board=NO_GAMMONS, stakes=Stakes())
def test_nothing_is_worth_more_than_the_possible_outcomes_pay(player, board, stakes):
    assert_within_what_can_be_paid(agent_of(player), board[None].copy(), stakes)


@kinds(UNSEARCHED | SEARCHES, "wild")
@settings(max_examples=20)
@given(board=any_board, stakes=any_stakes(), roll=st.integers(0, 20))
def test_no_move_is_worth_more_than_the_possible_outcomes_pay(player, board, stakes, roll):
    agent = agent_of(player)
    analysis, payoffs = agent.analyse(turn_of(board, roll), stakes.rows(), choice_only=False), paid(agent, stakes)
    won, lost = RULES.limits(analysis.after).T
    assert_at_most(analysis.equities, payoffs[3 - won])
    assert_at_most(payoffs[2 + lost], analysis.equities)


@kinds(UNSEARCHED, "wild")
@settings(max_examples=40)
@given(stakes=any_stakes())
@example(stakes=Stakes(away=2, opponent_away=6))  # the formula alone cashes where a gammon would win the match
def test_the_cubeless_equity_and_a_centred_cube_lie_between_the_owned_ones(player, stakes):
    agent, boards = agent_of(player), played_positions(3)[0]
    assert_within_what_can_be_paid(agent, boards, stakes)
    theirs, mine = assert_access_never_hurts(agent, boards, stakes)
    dead = cubeless(agent, boards, stakes._replace(jacoby=False))
    assert_at_most(theirs, dead)
    assert_at_most(dead, mine)


@pytest.mark.parametrize(("search", "slack"), [("1 ply", ROUNDING), ("2 plies", 0.01)])
@settings(max_examples=20)
@given(board=any_board, stakes=any_stakes())
def test_access_to_the_cube_never_hurts_in_a_look_ahead(search, slack, board, stakes):
    """Beyond 1 ply, the three searches choose their own moves, and any of them may choose a little worse."""
    assert_access_never_hurts(agent_of(SEARCHES[search]), board, stakes, slack)


@kinds(UNSEARCHED, "wild")
@settings(max_examples=30)
@given(board=st.builds(position, home_board(14), home_board(14)).map(lambda each: each.board))
def test_the_jacoby_rule_changes_nothing_where_no_gammon_can_happen(player, board):
    with_it, without = (values_of(agent_of(player), board, Stakes(jacoby=jacoby)) for jacoby in (True, False))
    np.testing.assert_allclose(with_it, without, atol=ROUNDING)


@kinds(UNSEARCHED, "wild")
@pytest.mark.parametrize(
    "stakes",
    [
        Stakes(crawford=True),
        Stakes(crawford=True, jacoby=True),
        Stakes(CUBE_LIMIT, MINE),
        Stakes(away=1, opponent_away=1),
        Stakes(away=4, opponent_away=1, crawford=True),
        Stakes(2, MINE, 2, 7),
        Stakes(4, THEIRS, 9, 3),
    ],
)
def test_a_dead_cube_is_cubeless(player, stakes):
    agent, boards = agent_of(player), played_positions(3)[0]
    np.testing.assert_allclose(values_of(agent, boards, stakes).no_double, cubeless(agent, boards, stakes), atol=1e-5)


@kinds(SEARCHES)
@settings(max_examples=10)
@given(board=any_board)
def test_a_search_with_no_cube_is_cubeless(player, board):
    agent, stakes = agent_of(player), Stakes(crawford=True)
    outcomes = agent.position_outcomes(turn_of(board)._replace(keys=np.arange(1)))[0].clip(min=0)
    wanted = GAME.outcomes.equity(outcomes / outcomes.sum())
    assert values_of(agent, board, stakes).no_double[0] == pytest.approx(wanted, abs=1e-3)


@kinds(UNSEARCHED, "wild")
@settings(max_examples=40)
@given(board=last_rolls | sure_wins, stakes=any_stakes())
@example(board=LAST_ROLL, stakes=Stakes(2, MINE))
@example(board=LAST_ROLL, stakes=Stakes(away=1, opponent_away=3))  # where the opponent's double is free, but too late
def test_the_cube_adds_nothing_on_a_last_roll(player, board, stakes):
    agent = agent_of(player)
    np.testing.assert_allclose(values_of(agent, board, stakes).no_double, cubeless(agent, board, stakes), atol=1e-5)


@pytest.mark.parametrize(
    "player",
    [
        Network("best_formula"),
        Network("best_cube"),
        Lookahead("best_cube", plies=1),
        Lookahead("best_cube"),
        *(Rollout("best_cube", trials=36, truncate=turns) for turns in (0, 1, 2, None)),
    ],
    ids=lambda player: player.label,
)
def test_the_underdog_of_a_last_roll_holds_the_cube_and_a_sure_pass_is_cashed(player):
    agent = agent_of(player)
    assert cube_record(values_of(agent, LAST_ROLL, Stakes(2, MINE)))["action"] == "no double, take"
    assert cube_record(values_of(agent, NO_GAMMONS, Stakes()))["action"] == "double, pass"


def test_a_trace_of_gammons_is_no_reason_to_play_on():
    model, after = CubeModel(WildlyLearnt(), TABLE), RULES.afterstates_of(played_positions(3)[0])
    losing = np.tile([0, 0, 0.05, 0.9499, 0.0001, 0], (len(after), 1))
    values = model.values(after, losing, Stakes().rows(len(after)))
    assert values.no_double.max() == 1


@pytest.mark.parametrize("checkers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_solved_cube_is_within_the_bounds_everywhere(checkers):
    """Nothing holds its table to them, so this also tests the bounds: they must leave the truth alone."""
    game = load_game(f"hypergammon_{checkers}")
    agent, after = agent_of(Perfect(), game.name), graph(game).states_of(graph(game).live)
    boards, outcomes = RULES.positions_after(after), agent.model.evaluator.outcomes(after)

    class TaughtByTheTable(Evaluator):
        def outcomes(self, after):
            return outcomes

        def cube_corrections(self, after, outcomes):
            return agent.model.evaluator.cube_equities(after) - agent.model.by_formula(after, outcomes)

    (taught := TaughtByTheTable()).game = game
    for stakes in (Stakes(1, MINE), Stakes(), Stakes(jacoby=True), Stakes(1, THEIRS)):
        assert_within_what_can_be_paid(agent, boards, stakes)
        bounded, true = (values_of(each, boards, stakes).no_double for each in (NetworkAgent(taught, TABLE), agent))
        np.testing.assert_allclose(bounded, true, atol=1e-3)  # a trace of gammons
    assert_access_never_hurts(agent, boards, Stakes())


@pytest.mark.parametrize(("turns", "twin"), [(0, Network("best_cube")), (1, Lookahead("best_cube", 1, prune=False))])
@pytest.mark.parametrize("luck", [False, True])
@settings(max_examples=15)
@given(board=any_board, stakes=any_stakes())
@example(board=position({6: 1}, {1: 1}).board, stakes=Stakes())
@example(board=NO_GAMMONS, stakes=Stakes(2, MINE, 5, 7))
def test_a_rollout_cut_at_once_is_the_network_and_after_a_turn_one_ply(turns, twin, luck, board, stakes):
    player = Rollout("best_cube", trials=36, truncate=turns, luck=luck, prune=False)
    rolled = values_of(agent_of(player), board, stakes)
    np.testing.assert_allclose(rolled, values_of(agent_of(twin), board, stakes), atol=1e-4)
