import json
from pathlib import Path

import numpy as np
import pytest

import rlgames as library
from rlgames import api
from rlgames.errors import InputError
from rlgames.evaluation.positions.label_sources import draw_questions
from rlgames.games.backgammon import GAME
from rlgames.games.options import Options
from rlgames.players import Lookahead, Network, Perfect, Pubeval, Random, Rollout
from rlgames.players.loaded import LoadedPlayers
from tests.stopping import stopped_after
from tests.support import OWN_PIG, refused, result_of, succeeds

START = "4HPwATDgc/ABMA"
QUICK = Rollout("novice", trials=144, truncate=3)


def label(**keys):
    result = api.label(api.LabelSettings(**keys), quiet=True)
    return result, [json.loads(line) for line in Path(result.file).read_text().splitlines()]


def pr(player, result, **keys):
    return api.grade(api.GradeSettings(player=player, positions=result.file, **keys), quiet=True).pr.mean


def test_the_command_writes_a_file_in_which_its_judge_loses_nothing(rlgames):
    shown = succeeds(rlgames("label", "decisions=40", "player=lookahead", "player.plies=1", "out=run"))
    result = result_of("run")
    assert result["decisions"] == 40
    assert f"positions={result['file']}" in shown
    for name, words in {"judge": ("player=lookahead", "player.plies=1"), "weak": ("player=pubeval",)}.items():
        succeeds(rlgames("grade", f"positions={result['file']}", *words, f"out={name}"))
    assert result_of("judge")["pr"]["mean"] == 0
    assert result_of("weak")["pr"]["mean"] > 5


def test_trials_go_where_moves_are_close():
    result, rows = label(player=QUICK, decisions=48)
    losses = {}
    for row in rows:
        assert row["moves"][0][1] == 0
        assert row["methods"][0].endswith("trials")
        for (_, loss), error, method in list(zip(row["moves"], row["errors"], row["methods"], strict=True))[1:]:
            losses.setdefault(method, []).append(loss)
            assert (error is not None) == method.endswith("trials")
    means = [np.mean(losses[method]) for method in ("144 trials", "72 trials", "2 plies", "1 ply", "0 plies")]
    assert means == sorted(means)
    assert result.table["moves"].sum() == sum(len(row["moves"]) for row in rows)
    assert result.figure.exists()


def test_a_move_that_was_not_searched_loses_what_it_did_beside_those_that_were():
    Path("one.jsonl").write_text(json.dumps({"position": START, "dice": [4, 3]}))
    (row,) = label(player=Lookahead("novice", 1, 3), positions="one.jsonl")[1]
    (alone,) = label(player=Network("novice"), positions="one.jsonl")[1]
    assert row["methods"][2:4] == ["1 ply", "0 plies"]
    gaps = [
        [loss - np.mean([loss for _, loss in each[:3]]) for _, loss in each[3:]]
        for each in (row["moves"], alone["moves"])
    ]
    np.testing.assert_allclose(*gaps, atol=3e-5)
    assert row["equity"] == pytest.approx(
        np.nanmax(library.decide(Lookahead("novice", 1, 3), [START], dice=(4, 3)).equities), abs=1e-5
    )


@pytest.mark.slow
def test_in_a_solved_game_the_losses_lie_within_their_errors_of_the_exact_ones():
    game = "hypergammon_1"
    exact, rows = label(game=game, player=Perfect(), decisions=300, drawn_from=Random())
    assert set(rows[0]["methods"]) == {"exact"}
    judge = Rollout(candidates=10_000, trials=400, drop=None, base=Perfect())
    sampled, sampled_rows = label(game=game, player=judge, positions=exact.file)
    scores = []
    for truth, row in zip(rows, sampled_rows, strict=True):
        true = dict(truth["moves"])
        found = zip(row["moves"], row["errors"], strict=True)
        scores += [(loss - true[name] + true[row["moves"][0][0]]) / error for (name, loss), error in found if error]
    assert 0.6 < np.std(scores) < 1.15
    assert pr(Random(), sampled, game=game) == pytest.approx(pr(Random(), exact, game=game), rel=0.2)


def test_a_file_may_hold_rows_positions_and_comments(capsys):
    row = {"position": START, "dice": [1, 3], "class": "opening", "game": "a", "weight": 2, "moves": "stale"}
    lines = ["# mine", json.dumps(row), "XGID=-b----E-C---eE---c-e----B-:0:0:1:65:0:0:0:0:10", "", f"{START} # no dice"]
    Path("mine.txt").write_text("\r\n".join(lines), "utf-8-sig")
    result = api.label(api.LabelSettings(player=Network(), positions="mine.txt"))
    first, second, third = map(json.loads, Path(result.file).read_text().splitlines())
    assert [first[key] for key in ("dice", "class", "game", "weight")] == [[3, 1], "opening", "a", 2]
    assert first["moves"][0] == ["sGfwATDgc/ABMA", 0]
    assert (second["dice"], third["position"]) == ([6, 5], START)
    assert "In 1 of 3 rows: The position has no dice" in capsys.readouterr().out


def test_drawn_decisions_are_open_and_come_from_both_players_and_many_games():
    players = (Random(), Pubeval())
    loaded = LoadedPlayers.prepare(GAME, players)
    questions = draw_questions(loaded, players, 500, seed=1)
    states, events = np.array([each.state for each in questions]), np.array([each.event for each in questions])
    assert len(questions) == 500
    assert Options.of(GAME, states, events).counts.min() > 1
    assert len({each.carried["game"] for each in questions[:50]}) > 30
    ahead = library.load("best").equity(states) > 0
    assert 0.3 < ahead.mean() < 0.7
    assert not np.array_equal(states, [each.state for each in draw_questions(loaded, players, 500, seed=2)])


def test_a_stopped_run_resumes_to_the_same_file_on_any_threads():
    whole = label(player=QUICK, decisions=20, threads=1)[0]
    with stopped_after(1), pytest.raises(KeyboardInterrupt):
        label(player=QUICK, decisions=20, threads=2, out="run")
    with pytest.raises(InputError, match="keeps its settings"):
        api.resume_labelling("run", {"player.trials": 36}, quiet=True)
    assert Path(api.resume_labelling("run", quiet=True).file).read_text() == Path(whole.file).read_text()


def test_a_run_does_not_resume_on_another_file():
    Path("mine.txt").write_text(f"{START}\n" * 9)
    with stopped_after(1), pytest.raises(KeyboardInterrupt):
        label(player=QUICK, positions="mine.txt", out="run")
    Path("mine.txt").write_text("sGfwATDgc/ABMA\n" * 9)
    with pytest.raises(InputError, match="the decisions"):
        api.resume_labelling("run", quiet=True)


@pytest.mark.slow
def test_a_users_game_is_labelled_with_no_network():
    judge = Rollout(candidates=10_000, trials=200, base=Random())
    result, rows = label(game=OWN_PIG, player=judge, decisions=40)
    assert {"state", "event"} <= rows[0].keys()
    assert pr(Random(), result, game=OWN_PIG) > 2 * pr(judge, result, game=OWN_PIG)
    assert label(game=OWN_PIG, player=judge, positions=result.file)[1] == rows


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["player=pubeval"], "pubeval gives moves no values"),
        (["player.base=pubeval"], "only candidates get values"),
        (["positions=bad.jsonl", "decisions=3"], "decisions: is for decisions that are drawn"),
        (["positions=bad.jsonl"], "bad.jsonl, line 1: weight"),
        (["positions=none.jsonl"], "cannot read none.jsonl"),
        (["game=tic_tac_toe"], "has no dice"),
    ],
)
def test_mistakes_are_refused_before_any_work(rlgames, words, message):
    Path("bad.jsonl").write_text(json.dumps({"position": START, "dice": [3, 1], "weight": -1}))
    assert message in refused(rlgames("label", *words, "out=run"))
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("words", "drop"),
    [((), 5.0), (("player=rollout",), 5.0), (("player.trials=72",), 5.0), (("player.drop=2.5",), 2.5)],
)
def test_a_rollout_judge_drops_late_unless_it_is_told_otherwise(rlgames, words, drop):
    assert f"drop: {drop}" in succeeds(rlgames("label", *words, "--cfg", "job"))
