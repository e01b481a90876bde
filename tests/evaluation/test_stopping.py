"""Matches that end as soon as their answer is known."""

from pathlib import Path

import pytest

from experiments.intervals.stopping import by_test, by_width, coverage
from rlgames import api
from rlgames.evaluation.series.stopping import SequentialTest
from tests.stopping import figures_of, stopped_after
from tests.support import refused, result_of, succeeds

NOVICE = ("evaluate", "player.checkpoint=novice")
ROWS = ("compare", "checkpoint=novice", "plies=[0,1]", "candidates=[2]", "decision_trials=2")


def margin(estimate):
    return (estimate["high"] - estimate["low"]) / 2


@pytest.mark.parametrize("lead", [0.0, 1.25])
def test_an_interval_of_the_asked_width_covers(lead):
    _, estimates = zip(*by_width(lead, 0.15, 16, 600), strict=True)
    assert max(each.margin for each in estimates) <= 0.15
    assert coverage(estimates, lead) >= 0.93


@pytest.mark.parametrize(("lead", "wrong"), [(0.0, "better"), (0.2, "not better")])
def test_the_sequential_test_keeps_its_error_rates_and_its_interval_covers(lead, wrong):
    _, verdicts, reported, _ = zip(*by_test(lead, SequentialTest(0.2, 0.05), 8, 600), strict=True)
    assert 0.01 < verdicts.count(wrong) / 600 < 0.065
    assert coverage(reported, lead) >= 0.95


def test_a_match_stops_at_its_width_with_the_games_of_an_ordinary_one(rlgames):
    succeeds(rlgames(*NOVICE, "half_width=0.05", "out=run"))
    result = result_of("run")
    assert 0.045 < margin(result["ppg"]) <= 0.05
    assert result["is_narrow_enough"]
    succeeds(rlgames(*NOVICE, f"games={result['games']}", "out=plain"))
    assert result_of("plain")["ppg"] == result["ppg"]


def test_a_limit_of_games_that_comes_first_is_said(rlgames):
    assert "and not to ±0.01" in succeeds(rlgames(*NOVICE, "half_width=0.01", "games=200", "out=run"))
    assert (result_of("run")["games"], result_of("run")["is_narrow_enough"]) == (200, False)
    assert "undecided" in succeeds(rlgames(*NOVICE, "better_by=0.01", "games=200"))


@pytest.mark.parametrize(("opponent", "verdict"), [("random", "better"), ("network", "not better")])
def test_a_clear_case_is_settled_at_once_with_a_wider_interval(opponent, verdict):
    players = {"player": "pubeval", "opponent": opponent}
    tested = api.evaluate(api.EvaluateSettings(**players, better_by=0.1), quiet=True)
    plain = api.evaluate(api.EvaluateSettings(**players, games=tested.games), quiet=True)
    assert (tested.test.verdict, tested.games, tested.ppg.mean) == (verdict, 512, plain.ppg.mean)
    assert tested.ppg.margin > 1.4 * plain.ppg.margin
    assert api.resume_match(tested.folder, quiet=True) == tested


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        (*NOVICE, "better_by=0.05"),
        (*ROWS, "half_width=0.2", "decision_games=null"),
        (*ROWS, "half_width=0.2", "decision_games=4"),
    ],
    ids=["test", "rows", "fixed sample"],
)
def test_the_stop_is_the_same_after_a_resume_and_on_any_threads(rlgames, words):
    succeeds(rlgames(*words, "threads=1", "out=whole"))
    with stopped_after(2):
        assert rlgames(*words, "threads=3", "out=broken").status == 130
    for _ in range(2):  # the second time, only the result is missing
        succeeds(rlgames(words[0], "resume=broken"))
        assert figures_of("broken") == figures_of("whole")
        Path("broken/result.json").unlink()
    if words[0] == "compare":
        result = result_of("whole")
        played, sampled, _ = result["differences"]
        assert 0.15 < max(margin(each["ppg"]) for each in (*result["rows"], played)) <= 0.2
        assert sampled["games"] == (4 if "decision_games=4" in words else played["games"] // 4)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("half_width=0.1", "better_by=0.1"), "one rule"),
        (("error_rate=0.01",), "better_by"),
        (("half_width=0",), "from"),
    ],
)
def test_rules_that_make_no_sense_are_refused(rlgames, words, cause):
    assert cause in refused(rlgames("evaluate", *words))
