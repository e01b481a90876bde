"""The commands with the cube and in match play."""

import io
import json
from pathlib import Path

import numpy as np
import pytest

import rlgames as library
from rlgames import api
from rlgames.evaluation.matches.play import Match
from rlgames.games.backgammon import GAME
from rlgames.games.stakes import CUBE_LIMIT, Stakes
from rlgames.models.checkpoint import checkpoints_of
from rlgames.players import Gnubg, Network, Sage
from rlgames.players.loaded import LoadedPlayers
from tests.search.test_cube import KAZAROSS, TABLE, at_stakes
from tests.stopping import stopped_after
from tests.support import (
    DATA,
    fails,
    played_positions,
    position,
    refused,
    result_of,
    rows,
    succeeds,
    train,
    turn_of,
    weights_in,
)

NOVICE = ("player.checkpoint=novice", "judge=novice")
DECISIONS = f"positions={DATA}/cube_decisions.jsonl"
OWN = """
class Bold:
    def __call__(self, decision):
        assert decision.stakes is not None
        return decision.moves[0]

    def double(self, decision):
        assert decision.stakes.may_double and decision.position
        return True

class Timid(Bold):
    def double(self, decision):
        return False

    def take(self, decision):
        return False

class Vague(Bold):
    def double(self, decision):
        return "perhaps"
"""


@pytest.fixture(autouse=True)
def _own_players(_in_a_scratch_folder):
    Path("mine.py").write_text(OWN)


def test_a_pass_loses_one_point(rlgames):
    said = succeeds(
        rlgames("evaluate", "player=mine.py:Bold", "opponent=mine.py:Timid", "cube=true", "games=6", "out=run")
    )
    result = result_of("run")
    assert (result["ppg"]["mean"], result["cube"]["passes"]) == (1, {"player": 0, "opponent": 6})
    assert "Bold has no `take`: it always takes." in said
    assert "Timid has no" not in said


def test_the_cube_stops_at_its_limit(rlgames):
    said = succeeds(
        rlgames("evaluate", "player=mine.py:Bold", "opponent=mine.py:Bold", "cube=true", "games=4", "out=run")
    )
    assert "the cube may run away: 32 of 36 redoubles" in said
    assert result_of("run")["cube"]["final_cubes"] == {str(CUBE_LIMIT): 4}


def test_an_answer_that_is_no_yes_or_no_is_an_error(rlgames):
    assert "'perhaps'" in fails(rlgames("evaluate", "player=mine.py:Vague", "cube=true", "games=2"))


def test_players_that_know_no_cube_play_as_without_one(rlgames):
    match = ("evaluate", "player=pubeval", "opponent=random", "games=200")
    said = [
        rlgames(*match, *words, f"out={out}").out
        for out, words in (("a", ()), ("b", ["cube=true"]), ("c", ["jacoby=true"]))
    ]
    plain, cubed, jacoby = map(result_of, "abc")
    assert [each.count("knows no cube") for each in said] == [0, 2, 2]
    assert (cubed["ppg"]["mean"], cubed["gammon_rate"]) == (plain["ppg"]["mean"], plain["gammon_rate"])
    assert jacoby["ppg"]["mean"] == pytest.approx(2 * plain["win_rate"]["mean"] - 1)


def test_matches_keep_their_rules():
    players = Network("novice"), Network("novice")
    loaded = LoadedPlayers.prepare(GAME, players).with_cube(TABLE)
    scores = Match(loaded, *players, 0, record=True, stakes=Stakes(away=5, opponent_away=5)).play_pairs(range(30))
    crawford_games = later_doubles = 0
    for games, won in zip(scores.cube.records, scores.cube.match_results.ravel(), strict=True):
        score, has_had_crawford = [0, 0], False
        for game in games:
            assert max(score) < 5
            assert 0 not in game.doubles
            if max(score) == 4 and not has_had_crawford:
                assert not game.doubles
                has_had_crawford, crawford_games = True, crawford_games + 1
            elif max(score) == 4:
                later_doubles += len(game.doubles)
            score[game.points < 0] += abs(game.points)
        assert score[int(won < 0)] >= 5 > score[int(won > 0)]
    assert min(crawford_games, later_doubles) > 3
    assert not scores.cube.match_results.sum(axis=1).any()  # equal players on equal dice


def test_a_match_series_resumes_and_is_the_same_on_any_threads(rlgames, small_chunks):
    words = ("evaluate", *NOVICE, "match_length=3", "matches=12", "luck=true")
    succeeds(rlgames(*words, "threads=1", "out=whole", "export=whole.mat"))
    with stopped_after(1):
        rlgames(*words, "threads=2", "out=parts", "export=parts.mat")
    assert "match_length is 3, not 5" in refused(rlgames("evaluate", "resume=parts", "match_length=5"))
    succeeds(rlgames("evaluate", "resume=parts"))
    whole, parts = result_of("whole"), result_of("parts")
    for key in ("matches", "games", "match_win_rate", "ppg", "adjusted", "cube"):
        assert whole[key] == parts[key]
    assert whole["matches"] == 12 < whole["games"]
    assert Path("whole_12.mat").read_text() == Path("parts_12.mat").read_text()
    assert (
        api.resume_match("whole", quiet=True).adjusted.match_win_rate.mean
        == whole["adjusted"]["match_win_rate"]["mean"]
    )


@pytest.fixture(scope="module")
def weak(tmp_path_factory):
    out = tmp_path_factory.mktemp("weak")
    return train("game=hypergammon_1", "games=300", "eval.opponents=[]", "eval.exact=false", f"out={out}").checkpoint


@pytest.mark.parametrize("rule", ["cube=true", "jacoby=true"])
def test_exact_and_played_results_agree_with_the_cube(rlgames, weak, rule):
    match = ("evaluate", "game=hypergammon_1", f"player.checkpoint={weak}", "opponent=perfect", rule)
    succeeds(rlgames(*match, "exact=true", "out=exact"))
    succeeds(rlgames(*match, "luck=true", "judge=perfect", "games=20000", "out=played"))
    exact, played = result_of("exact"), result_of("played")
    assert exact["ppg"]["high"] < -0.01
    assert played["cube"]["final_cubes"]["4"] > 10
    for key, found in (("ppg", played["adjusted"]), ("win_rate", played), ("gammon_rate", played)):
        assert exact[key]["mean"] == pytest.approx(found[key]["mean"], abs=found[key]["high"] - found[key]["low"])


def test_perfect_players_leave_no_noise_once_luck_is_out(rlgames):
    match = ("evaluate", "game=hypergammon_1", "player=perfect", "opponent=perfect", "cube=true")
    rlgames(*match, "luck=true", "judge=perfect", "games=400", "out=run")
    chunk = json.loads(Path("run/chunks.jsonl").read_text().splitlines()[1])
    starters_lead = np.array(chunk["points"]) - np.array(chunk["luck"])[..., -1]
    assert np.ptp(starters_lead * [1, -1]) < 1e-3 < np.ptp(chunk["points"])


def test_comparisons_and_tournaments_rank_by_matches_won(rlgames):
    stakes = ("match_length=3", "matches=20")
    assert "match win rate by games" in succeeds(rlgames("compare", "players=[random,pubeval]", *stakes, "out=rows"))
    result = result_of("rows")
    first, second = (row["match_win_rate"]["mean"] for row in result["rows"])
    assert result["differences"][0]["match_win_rate"]["mean"] == pytest.approx(second - first)
    assert second - first > 0.3
    succeeds(rlgames("tournament", "pubeval", "novice", *stakes, "out=field"))
    result = result_of("field")
    scores = {rating["label"]: rating["score"] for rating in result["ratings"]}
    assert scores["pubeval"] == pytest.approx(result["pairs"][0]["match_win_rate"]["mean"])


def test_a_rule_stops_match_play_by_the_match_win_rate(rlgames):
    match = ("evaluate", "player=pubeval", "match_length=1")
    rlgames(*match, "opponent=random", "better_by=0.1", "out=ahead")
    rlgames(*match, "opponent=pubeval", "better_by=0.1", "out=level")
    assert [result_of(name)["test"]["verdict"] for name in ("ahead", "level")] == ["better", "not better"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("evaluate match_length=26", "from 1 to 25"),
        ("evaluate match_length=7 jacoby=true", "money play"),
        ("evaluate match_length=7 cube=false", "must be true"),
        ("evaluate match_length=7 games=100", "counted in matches"),
        ("evaluate match_length=7 games=10000", "counted in matches"),
        ("evaluate matches=100", "match_length"),
        ("evaluate match_length=7 matches=3", "even"),
        ("evaluate game=tic_tac_toe cube=true", "doubling cube"),
        ("evaluate game=hypergammon_1 player=perfect match_length=3", "only money play"),
        ("evaluate game=hypergammon_1 player=pubeval match_length=3 exact=true", "match_length"),
        ("compare cube=true decision_games=10", "cubeless"),
        ("analyze player=pubeval", "give the roll"),
        ("analyze game=connect_four player=random cube=true", "doubling cube"),
        ("play jacoby=true position=XGID=-b----E-C---eE---c-e----B-:1:1:1:00:2:4:0:7:10", "stakes of its own"),
        ("train algorithm=cube", "init"),
        ("train model.cube=8", "algorithm=cube"),
        ("train algorithm=cube init=best game=tic_tac_toe", "doubling cube"),
    ],
)
def test_stakes_that_do_not_fit_are_refused(rlgames, words, cause):
    assert cause in refused(rlgames(*words.split()))
    assert not Path("runs").exists()


def test_analyze_values_a_position_and_gives_the_cube_action(rlgames):
    assert "Best: double, take" in succeeds(
        rlgames("analyze", f"position={position({2: 2}, {1: 1}).id}", "player=lookahead", "out=money")
    )
    money = result_of("money")
    assert money["equity"] == pytest.approx(GAME.outcomes.equity(np.array(money["outcomes"])))
    assert (money["cube"]["double_pass"], money["moves"]) == (1, [])
    assert money["cube"]["double_take"] == pytest.approx(2 * money["equity"], abs=1e-3)
    rlgames("analyze", "position=XGID=-b----E-C---eE---c-e----B-:1:-1:1:00:0:0:0:0:10", "out=theirs")
    assert result_of("theirs")["cube"]["double_take"] is None


def test_analyze_ranks_by_the_stakes_of_a_match_unless_told_not_to(rlgames):
    words = ("analyze", "position=XGID=-b----E-C---eE---c-e----B-:0:0:1:43:5:6:1:7:10")
    assert "ignored" in succeeds(rlgames(*words, "cube=false", "out=plain"))
    assert "Crawford game" in succeeds(rlgames(*words, "out=staked"))
    assert result_of("staked")["moves"][0]["equity"] > result_of("plain")["moves"][0]["equity"] + 0.2


def test_grade_adds_the_doublers_loss_to_the_takers(rlgames):
    wanted = rows("cube_decisions")
    succeeds(rlgames("grade", DECISIONS, "player=pubeval", "out=never"))
    losses = [max(min(row["double_take"], 1) - row["no_double"], 0) + max(row["double_take"] - 1, 0) for row in wanted]
    assert result_of("never")["mean_loss"]["mean"] == pytest.approx(np.mean(losses))
    assert result_of("never")["choices"] == [{"double": False, "take": True}] * len(wanted)
    succeeds(rlgames("grade", DECISIONS, "out=best"))
    assert result_of("best")["mean_loss"]["mean"] < 0.007


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"cube": 3}, "power of 2"),
        ({"away": [0, 4]}, "away"),
        ({"away": [1, 4]}, "cannot"),
        ({"no_double": None}, "numbers"),
    ],
)
def test_a_wrong_cube_row_is_named(rlgames, change, cause):
    row = {"position": "4HPwATDgc/ABMA", "no_double": 0.1, "double_take": -0.2}
    Path("rows.jsonl").write_text(f"{json.dumps(row)}\n{json.dumps(row | change)}\n")
    error = refused(rlgames("grade", "positions=rows.jsonl"))
    assert "line 2" in error
    assert cause in error


@pytest.mark.gnubg
def test_gnu_backgammon_makes_its_own_cube_decisions(rlgames):
    succeeds(rlgames("grade", DECISIONS, "player=gnubg", "out=run"))
    for row, choice in zip(rows("cube_decisions"), result_of("run")["choices"], strict=True):
        no_double, double_take = row["by_formula"]
        assert choice["take"] == (double_take < 1) or abs(double_take - 1) < 1e-3
        assert choice["double"] == (min(double_take, 1) > no_double) or abs(min(double_take, 1) - no_double) < 1e-3
    succeeds(rlgames("grade", DECISIONS, f"match_equities={KAZAROSS}"))


@pytest.mark.parametrize("engine", [pytest.param(Gnubg(), marks=pytest.mark.gnubg), Sage()], ids=lambda each: each.name)
def test_an_engine_moves_for_its_own_score(engine):
    pytest.importorskip("bgsage") if engine.name == "sage" else None
    ours, theirs, turn = at_stakes(Network()), at_stakes(engine), turn_of(*played_positions())
    behind = Stakes(away=2, opponent_away=1, crawford=True)
    bold, careful = (ours.choose(turn, each.rows(len(turn.keys))) for each in (behind, behind.turned))
    rows = np.flatnonzero(bold != careful)
    chosen = theirs.choose(turn.only(rows), behind.rows(len(rows)))
    theirs.close()
    assert (chosen == bold[rows]).sum() > 1.5 * (chosen == careful[rows]).sum() > 0


def test_open_sage_plays_and_uses_its_cube(rlgames):
    pytest.importorskip("bgsage")
    Path("few.jsonl").write_text("\n".join(json.dumps(row) for row in rows("cube_decisions")[:12]))
    succeeds(rlgames("grade", "positions=few.jsonl", "player=sage", "out=cube"))
    succeeds(rlgames("grade", f"positions={DATA}/move_quality.jsonl", "player=sage", "out=moves"))
    assert max(result_of(name)["mean_loss"]["mean"] for name in ("cube", "moves")) < 0.02


def played(rlgames, monkeypatch, typed, *words):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed.replace(" ", "\n").replace("_", "") + "\n"))
    return rlgames("play", "seed=2", *words)


def test_a_person_doubles_takes_and_passes(rlgames, monkeypatch):
    last_roll = ("cube=true", "position=AQAAIAAAAAAAAA")
    said = played(rlgames, monkeypatch, "hint what double", *last_roll, "out=game").out
    for words in ("Best: double, pass", "neither roll nor double", "The computer passes", "You win: 1 point."):
        assert words in said
    assert Path("game/moves.txt").read_text() == "double\npass\n"
    assert "The computer wins: 1 point." in played(rlgames, monkeypatch, "pass", *last_roll, "first=opponent").out
    assert "The computer wins: 2 points." in played(rlgames, monkeypatch, "take", *last_roll, "first=opponent").out


def test_a_match_against_a_person_goes_on_to_the_crawford_game(rlgames, monkeypatch):
    last_roll = ("position=AQAAIAAAAAAAAA", "first=opponent", "match_length=2")
    said = played(rlgames, monkeypatch, "pass quit", *last_roll).out
    assert "You need 2, and the computer 1. It is the Crawford game." in said
    assert "wins the match" not in said
    assert "The computer wins the match." in played(rlgames, monkeypatch, "take", *last_roll).out


@pytest.mark.slow
def test_a_learnt_cube_beats_the_formula_and_leaves_the_network_alone(rlgames):
    game, small = "game=hypergammon_1", ("eval.opponents=[]", "threads=1")
    train(game, "games=20000", *small, "out=plain")
    train(game, "algorithm=cube", "init=plain", "games=10000", *small, "out=cube")
    assert weights_in("plain").items() < weights_in("cube").items()
    for name in ("plain", "cube"):
        rlgames(
            "evaluate",
            game,
            f"player.checkpoint={name}",
            "opponent=perfect",
            "cube=true",
            "exact=true",
            f"out={name}-exact",
        )
    formula, learnt = (result_of(f"{name}-exact")["ppg"]["mean"] for name in ("plain", "cube"))
    assert formula / 2 < learnt <= 0
    assert "cube last" in refused(rlgames("train", game, "init=cube", "model.cube=64"))


@pytest.mark.parametrize("words", ["", "grow=true model.pruner=160", "algorithm=ppo"])
def test_a_run_that_changes_a_network_drops_its_learnt_cube(rlgames, words):
    run = ("train", "init=best_2_cube", "games=2", "eval.opponents=[]", "out=run")
    assert "drops the learnt cube of best_2_cube" in succeeds(rlgames(*run, *words.split()))
    first, boards = library.load(checkpoints_of(Path("run"))[0]), played_positions()[0]
    assert first.module.cube is None
    assert np.allclose(first.after_outcomes(boards), library.load("best_2").after_outcomes(boards), atol=1e-3)


def test_best_has_its_learnt_cube_only_for_money(rlgames):
    runs = {"plain": "games=2", "money": "games=2 cube=true", "match": "match_length=1 matches=2"}
    for out, words in runs.items():
        succeeds(
            rlgames("evaluate", *words.split(), "opponent=network", "opponent.checkpoint=best_formula", f"out={out}")
        )
    same = [len({each["weights"] for each in result_of(out)["checkpoints"].values()}) == 1 for out in runs]
    assert same == [True, False, True]
    assert weights_in("best").items() < weights_in("best_cube").items()
