"""The rules of the cube, Janowski's model, match equities, and the searches at stakes."""

from pathlib import Path

import numpy as np
import pytest

from experiments.cube.makehyper import equities_with_its_fault
from rlgames.errors import InputError
from rlgames.games import load_game
from rlgames.games.backgammon import GAME, Position
from rlgames.games.backgammon.dice import ROLL_PROBABILITY
from rlgames.games.backgammon.formats.identifiers import read_stakes, xgid_with_stakes
from rlgames.games.options import Options
from rlgames.games.stakes import CUBE_LIMIT, MINE, THEIRS, Offer, Stakes, for_next_game
from rlgames.models.evaluator import CAREFUL, points_utility
from rlgames.players import Lookahead, Network, Perfect, Rollout
from rlgames.players.loaded import LoadedPlayers
from rlgames.search.cube.janowski import no_double_worths
from rlgames.search.cube.match_equities import match_equities
from rlgames.search.graph import graph
from rlgames.search.tables import cube_table_of
from tests.support import (
    RULES,
    played_positions,
    position,
    refused,
    rows,
    turn_of,
)

TABLE = match_equities(None)
COMPUTED = match_equities("computed")
KAZAROSS = "/usr/share/gnubg/met/Kazaross-XG2.xml"
SOME_STAKES = [
    Stakes(),
    Stakes(jacoby=True),
    Stakes(2, MINE),
    Stakes(4, THEIRS),
    Stakes(2, MINE, 5, 3),
    Stakes(away=2, opponent_away=1, crawford=True),
    Stakes(away=4, opponent_away=1),
]


def at_stakes(player, game="backgammon"):
    return player.open(LoadedPlayers.prepare(game, [player]).with_cube(TABLE))


def offer_of(states, stakes):
    states = np.atleast_2d(states).copy()
    return Offer(states, stakes.rows(len(states)), np.arange(len(states)))


def stakes_of(row):
    return Stakes(row["cube"], int(row["cube"] > 1), *(row["away"] or (0, 0)), jacoby=row["jacoby"])


def by_formula(row, table):
    win, gammon, backgammon, lost, lost_twice = row["chances"]
    outcomes = [backgammon, gammon - backgammon, win - gammon, 1 - win - lost, lost - lost_twice, lost_twice]
    stakes, efficiency = stakes_of(row), GAME.cube.efficiency(Position.parse(row["position"]).board[None])
    model = LoadedPlayers(GAME, None, match_equities=table).cube_model(None)
    worths = (
        no_double_worths(table.table, each.rows(), np.array([outcomes]), efficiency) for each in (stakes, stakes.taken)
    )
    return [model.equities(worth, stakes.rows())[0] for worth in worths]


@pytest.mark.parametrize(
    ("stakes", "may"),
    [
        (Stakes(), True),
        (Stakes(2, MINE), True),
        (Stakes(2, THEIRS), False),
        (Stakes(CUBE_LIMIT, MINE), False),
        (Stakes(away=3, opponent_away=1, crawford=True), False),
        (Stakes(away=3, opponent_away=1), True),
        (Stakes(away=1, opponent_away=3), False),
        (Stakes(2, MINE, 2, 5), False),
    ],
)
def test_who_may_double(stakes, may):
    assert stakes.may_double == may


def test_there_is_one_crawford_game_and_a_game_that_is_cut_off_does_not_use_it_up():
    stakes, seen = Stakes(2, MINE, 3, 5).rows(), []
    for points in (2, 0, -1, -2, 1):
        stakes = for_next_game(stakes, np.array([points]))
        seen.append(Stakes.of_row(stakes[0]))
    scores = [(1, 5, True), (1, 5, True), (1, 4, False), (1, 2, False), (0, 2, False)]
    assert seen == [Stakes(1, 0, *each) for each in scores]


def test_the_money_formula_is_gnu_backgammons():
    wanted = [row for row in rows("cube_decisions") if not row["away"] and row["stage"] in ("contact", "race")]
    assert len(wanted) > 80
    np.testing.assert_allclose(
        [by_formula(row, TABLE) for row in wanted], [row["by_formula"] for row in wanted], atol=3e-4
    )


def test_the_match_formula_is_gnu_backgammons_unless_a_redouble_is_free():
    wanted = [row for row in rows("cube_decisions") if row["away"] and row["stage"] == "contact"]
    wanted = [row for row in wanted if row["away"][0] > 2 * row["cube"]]
    found = [by_formula(row, TABLE) for row in wanted]
    assert len(wanted) > 40
    np.testing.assert_allclose(found, [row["by_formula"] for row in wanted], atol=1e-3)


def test_the_default_table_is_kazaross_xg2_and_the_computed_one_is_near_it():
    assert TABLE is match_equities("kazaross_xg2")
    assert TABLE.chance(Stakes(away=1, opponent_away=2, crawford=True)) == 0.67736
    assert TABLE.chance(Stakes(away=2, opponent_away=1)) == 0.48803
    assert 0.01 < abs(COMPUTED.table - TABLE.table).max() < 0.02


def test_the_computed_table_is_the_one_that_stored_matches_began_with():
    assert COMPUTED.digest == "865eccb8fb549dd6"


@pytest.mark.gnubg
def test_the_default_table_is_the_one_that_gnu_backgammon_ships():
    assert TABLE.digest == match_equities(KAZAROSS).digest


@pytest.mark.gnubg
@pytest.mark.parametrize("name", ["zadeh", "mec"])
def test_a_table_that_is_a_formula_is_refused_as_one(name):
    with pytest.raises(InputError, match=f"formula '{name}'"):
        match_equities(str(Path(KAZAROSS).with_stem(name)))


@pytest.mark.gnubg
@pytest.mark.parametrize("name", ["g11", "mec26", "jacobs", "woolsey", "Rockwell-Kazaross"])
def test_rounded_tables_serve_a_short_match(name):
    table = match_equities(str(Path(KAZAROSS).with_stem(name)))
    table.require_score(9)
    assert table.chance(Stakes(away=3, opponent_away=5)) == pytest.approx(0.655, abs=0.015)


@pytest.mark.parametrize("plies", [0, 1, 2])
@pytest.mark.parametrize("away", [2, 3, 4])
def test_the_trailer_doubles_at_once_after_the_crawford_game(plies, away):
    assert at_stakes(Lookahead(plies=plies)).doubles(offer_of(GAME.start, Stakes(away=away, opponent_away=1))).all()


@pytest.mark.parametrize("table", [TABLE.table, COMPUTED.table], ids=["kazaross_xg2", "computed"])
def test_every_point_counts_in_the_shipped_match_equities(table):
    np.testing.assert_allclose(table + table.transpose(0, 2, 1), 1, atol=1e-5)
    assert (np.diff(table[0, :, 1:], axis=0) < 0).all()
    assert (np.diff(table[1, :, 1]) < 0).all()


def table_text(before, after):
    parts = {"pre": before, "post": [after]}
    rows = {
        name: "".join("<row>" + "".join(f"<me>{each}</me>" for each in row) + "</row>" for row in part)
        for name, part in parts.items()
    }
    return (
        "<met>"
        + "".join(f"<{name}-crawford-table>{text}</{name}-crawford-table>" for name, text in rows.items())
        + "</met>"
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0.5 0.7", "not a table"),
        ("<met/>", "lists no numbers"),
        (table_text([[0.5, "much"], [0.3, 0.5]], [0.5, 0.49]), "much"),
        (table_text([[50, 70], [30, 50]], [50, 49]), "add up to 1"),
        (table_text([[0.5, 0.3], [0.7, 0.5]], [0.5, 0.49]), "must raise"),
        (table_text([[0.5, 0.7], [0.3, 0.5]], [0.5, 0.49]), "goes up to 2"),
    ],
)
def test_a_table_that_cannot_serve_is_refused(rlgames, text, cause):
    Path("table.xml").write_text(text)
    assert cause in refused(rlgames("evaluate", "match_length=3", "matches=2", "match_equities=table.xml"))
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("text", "stakes"),
    [
        ("4HPwATDgc/ABMA", Stakes()),
        ("4HPwATDgc/ABMA:QYkqASAAIAAA", Stakes(2, THEIRS, 5, 7)),  # the example in GNU Backgammon's manual
        ("XGID=-b----E-C---eE---c-e----B-:1:1:-1:00:2:4:0:7:10", Stakes(2, THEIRS, 3, 5)),
        ("XGID=-b----E-C---eE---c-e----B-:0:0:1:00:6:4:1:7:10", Stakes(1, 0, 1, 3, crawford=True)),
        ("XGID=-b----E-C---eE---c-e----B-:0:0:1:D:0:0:1:0:10", Stakes(jacoby=True)),
    ],
)
def test_an_id_gives_the_stakes_of_the_side_on_roll(text, stakes):
    assert read_stakes(text) == (stakes, "")


@pytest.mark.parametrize("stakes", SOME_STAKES)
def test_an_xgid_keeps_its_stakes(stakes):
    assert read_stakes(xgid_with_stakes(GAME.start, stakes, 3)).stakes == stakes


@pytest.mark.parametrize(
    ("fields", "cause"), [("0:0:1:00:7:0:0:7", "is over"), ("0:0:1:00:0:0:0:27", "at most 25"), ("11:1:1:00", "limit")]
)
def test_impossible_stakes_are_refused(fields, cause):
    with pytest.raises(InputError, match=cause):
        read_stakes(f"XGID=-b----E-C---eE---c-e----B-:{fields}")


@pytest.mark.parametrize("player", [Lookahead(plies=1), Lookahead(), Rollout(trials=36), Rollout(trials=3, luck=True)])
def test_a_last_roll_has_its_exact_cube_values(player):
    """27 rolls of 36 bear the checker off, so a take and a pass are worth the same."""
    last_roll = position({6: 1}, {1: 1}).board
    values = at_stakes(player).cube_values(offer_of(last_roll, Stakes(4, MINE)))
    np.testing.assert_allclose(np.ravel(values), [0.5, 1, 1], atol=2e-3)


def slow_worth(model, after, stakes, plies, chooser):
    """For the mover. All moves are chosen for the `chooser`, which are the mover's stakes at the root."""
    outcomes = model.evaluator.outcomes(after[None].copy())
    if not plies or (outcomes.max() == 1 and RULES.results_after(after[None].copy())[0] > 0):
        return model.of_moves(after[None].copy(), outcomes, stakes.rows())[0]
    states, theirs = np.tile(RULES.positions_after(after[None].copy()), (21, 1)), stakes.turned
    replies = model.evaluator.best(states, np.arange(21), model.utility(chooser.turned.rows(21))).after

    def no_double(seen):
        return ROLL_PROBABILITY @ [slow_worth(model, each, seen, plies - 1, chooser.turned) for each in replies]

    doubled = min(no_double(theirs.taken), model.payoffs(theirs.rows(), 1)[0]) if theirs.may_double else -np.inf
    return -max(no_double(theirs), doubled)


@pytest.mark.parametrize("stakes", SOME_STAKES)
def test_look_ahead_at_stakes_agrees_with_a_slow_twin(stakes):
    agent = at_stakes(Lookahead("novice", 2, 1))
    for board in (position({6: 2, 3: 2}, {5: 3, 2: 1}).board, Position.parse("Nu4FAxDYbhsYAA").board):
        analysis = agent.analyse(turn_of(board, 4), stakes.rows(), choice_only=False)
        assert analysis.worths[0] == pytest.approx(
            slow_worth(agent.model, analysis.after[0], stakes, 2, stakes), abs=1e-5
        )


@pytest.mark.parametrize("stakes", SOME_STAKES[:4])
def test_searches_on_a_solved_game_keep_its_values(stakes):
    perfect = at_stakes(Perfect(), "hypergammon_1")
    boards = np.array(
        [perfect.game.parse(row["position"]).state for row in rows("hypergammon") if row["checkers"] == 1]
    )
    offer, turn = offer_of(boards, stakes), turn_of(boards, np.arange(len(boards)) % 21)
    for player in (Lookahead("perfect", plies=1), Rollout("perfect", trials=2, luck=True, drop=None)):
        agent = at_stakes(player, "hypergammon_1")
        np.testing.assert_allclose(agent.cube_values(offer), perfect.cube_values(offer), atol=1e-3)
        found, wanted = (each.analyse(turn, offer.stakes, False).equities for each in (agent, perfect))
        np.testing.assert_allclose(found, wanted, atol=1e-3)


@pytest.mark.parametrize("checkers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_the_solved_cube_agrees_with_gnu_backgammons_but_for_its_fault(checkers):
    game, wanted = (
        load_game(f"hypergammon_{checkers}"),
        [row for row in rows("hypergammon") if row["checkers"] == checkers],
    )
    nodes = graph(game).nodes_of(RULES.afterstates_of(np.array([game.parse(row["position"]).state for row in wanted])))
    theirs = [[row[key] for key in ("owned", "centred", "centred_jacoby", "opponent_owns")] for row in wanted]
    true = cube_table_of(game)
    np.testing.assert_allclose(equities_with_its_fault(game, true)[nodes], theirs, atol=2e-5)
    np.testing.assert_allclose(true[nodes], theirs, atol=2e-5 if checkers == 1 else 6e-3)
    assert np.diff(true[:, [3, 1, 0]]).min() > -1e-5  # access to the cube never hurts


def test_moves_follow_the_score():
    agent, turn = at_stakes(Network("novice")), turn_of(*played_positions(4))

    def chances(stakes):
        after = turn.states.copy()
        RULES.advance(after, turn.chances, agent.choose(turn, stakes.rows(len(after))))
        return agent.model.evaluator.outcomes(RULES.afterstates_of(after))

    only_wins, needs_gammon = chances(Stakes(1, 0, 1, 1)), chances(Stakes(1, 0, 2, 1, crawford=True))
    assert (only_wins[:, :3].sum(axis=1) >= needs_gammon[:, :3].sum(axis=1) - 1e-4).all()
    assert needs_gammon[:, :2].sum() > only_wins[:, :2].sum() + 0.1


@pytest.mark.parametrize("stakes", SOME_STAKES)
def test_a_game_that_can_be_ended_is_ended(stakes):
    turn = turn_of(Position.parse("27YBACAIAAAAAA").board, 11)  # 6-2
    for player in (Network(), Lookahead(plies=1)):
        after = turn.states.copy()
        assert RULES.advance(after, turn.chances, at_stakes(player).choose(turn, stakes.rows()))[0] > 0


def test_a_utility_chooses_among_the_moves_that_the_pruner_lets_through():
    evaluator, (boards, rolls) = (
        LoadedPlayers.prepare(GAME, [Network()]).evaluators["best"].pruned(CAREFUL),
        played_positions(4),
    )
    fused, plain = evaluator.best(boards, rolls), evaluator.best(boards, rolls, points_utility)
    assert fused.leaves == plain.leaves < len(Options.of(GAME, boards, rolls).moves) / 2
    np.testing.assert_allclose(GAME.outcomes.equity(fused.outcomes), GAME.outcomes.equity(plain.outcomes), atol=1e-4)
