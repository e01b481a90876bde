"""All pairings on common dice, and their Elo ratings."""

import csv
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from experiments.intervals.simulation import elo_coverage
from rlgames import api
from rlgames.evaluation.series.ratings import elo_ratings
from tests.stopping import figures_of, stopped_after
from tests.support import TINY, refused, result_of, succeeds, train

FIELD = ("tournament", "random", "pubeval", "novice", "games=40")


def test_two_players_have_the_gap_of_their_score():
    first, second = elo_ratings({(0, 1): np.tile([2, 2, 1, 1], 5000)}, anchor=1)
    assert (first.mean, second.mean, second.margin) == pytest.approx((400 * np.log10(3), 0, 0), abs=0.05)


def open_ends(ratings):
    return ["<" * (each.low == -np.inf) + ">" * (each.high == np.inf) for each in ratings]


@pytest.mark.parametrize("pairs", [1, 50, 10**6])
def test_whitewashes_give_finite_ratings_in_order_with_open_intervals(pairs):
    scores = {seats: np.full(pairs, 2) for seats in combinations(range(4), 2)}
    ratings = elo_ratings(scores)
    assert all(1e5 > a.mean > b.mean > -1e5 for a, b in combinations(ratings, 2))
    assert open_ends(ratings) == [">", "<>", "<>", "<"]
    assert open_ends(elo_ratings(scores, anchor=1)) == [">", "", "<", "<"]


def test_the_closed_end_of_a_whitewash_is_about_the_exact_binomial_bound():
    winner, _ = elo_ratings({(0, 1): np.full(100, 2)}, anchor=1)
    chance = 0.025 ** (1 / 100)  # of winning a pair, if its two games always go the same way
    assert winner.low == pytest.approx(400 * np.log10(chance / (1 - chance)), abs=120)


def test_only_a_gap_that_no_chain_of_games_bounds_is_open():
    even, whitewash = np.tile([2, 0], 10), np.full(20, 2)
    assert open_ends(elo_ratings({(0, 1): even, (1, 2): even, (0, 2): whitewash})) == ["", "", ""]
    groups = {(a, b): even if a // 2 == b // 2 else whitewash for a, b in combinations(range(4), 2)}
    assert open_ends(elo_ratings(groups)) == [">", ">", "<", "<"]
    assert open_ends(elo_ratings(groups, anchor=0)) == ["", "", "<", "<"]


def test_a_repeated_pair_counts_once():
    assert elo_ratings({(0, 1): np.full(500, 2)}, 1, evidence=[1]) == elo_ratings({(0, 1): np.full(1, 2)}, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("truth", "pairs", "shared_luck", "most"),
    [
        ((200, 50, -50, -200), 20, 0.8, 0.985),
        ((200, 50, -50, -200), 300, 0.0, 0.985),
        ((475, 425, -425, -475), 20, 0.8, 1),
    ],
)
def test_the_intervals_cover_also_with_shared_dice_and_near_whitewashes(truth, pairs, shared_luck, most):
    assert 0.93 <= elo_coverage(truth, pairs, shared_luck, tournaments=400) <= most


def test_an_open_interval_is_open_in_every_file(rlgames, rendered_figures):
    shown = succeeds(rlgames("tournament", "random", "best", "games=20", "anchor=random", "out=run"))
    elo = result_of("run")["ratings"][0]["elo"]
    assert elo["low"] > 0
    assert elo["high"] is None
    for text in (shown, Path("run/table.md").read_text(), Path("run/table.tex").read_text()):
        assert f"{elo['low']:+.0f}, +inf" in text
    with Path("run/ratings.csv").open() as file:
        assert float(next(csv.DictReader(file))["elo.high"]) == np.inf
    axes = api.resume_tournament("run", quiet=True).plot().axes[0]
    assert [line.get_ydata()[0] for line in axes.lines if line.get_marker() == ">"] == [0]


def test_each_pairing_is_the_match_that_evaluate_plays(rlgames):
    shown = succeeds(rlgames(*FIELD, "anchor=pubeval", "out=run"))
    result = result_of("run")
    elos = {rating["label"]: rating["elo"]["mean"] for rating in result["ratings"]}
    assert list(elos)[-1] == "random"
    assert elos["pubeval"] == 0
    assert sorted(elos.values()) == list(elos.values())[::-1]
    assert [(pair["a"], pair["b"]) for pair in result["pairs"]] == list(combinations(FIELD[1:4], 2))
    alone = api.evaluate(
        api.EvaluateSettings(player="pubeval", opponent={"name": "network", "checkpoint": "novice"}, games=40)
    )
    assert result["pairs"][2]["ppg"] == vars(alone.ppg)
    assert all(f"{sign * alone.ppg.mean:+z.3f}" in shown for sign in (1, -1))
    with Path("run/ratings.csv").open() as file:
        assert {line["label"]: float(line["elo.mean"]) for line in csv.DictReader(file)} == elos


def test_a_stopped_tournament_resumes_to_the_same_result(rlgames):
    succeeds(rlgames(*FIELD, "out=whole"))
    with stopped_after(2):
        assert rlgames(*FIELD, "threads=3", "out=broken").status == 130
    assert "games is 40, not 60" in refused(rlgames("tournament", "resume=broken", "games=60"))
    succeeds(rlgames("tournament", "resume=broken"))
    assert figures_of("broken") == figures_of("whole")


@pytest.mark.slow
def test_a_folder_stands_for_its_newest_checkpoint_or_for_all(rlgames):
    train(*TINY, "games=40", "checkpoint_every=20", "eval.opponents=[]", "out=a=1")
    labels = []
    for more in ([], ["all_checkpoints=true"]):
        succeeds(rlgames("tournament", "a=1", "random", "games=2", *more, f"out=t{len(more)}"))
        labels.append({rating["label"] for rating in result_of(f"t{len(more)}")["ratings"]})
    assert labels == [{"a=1", "random"}, {"a=1@0", "a=1@20", "a=1@40", "random"}]
    succeeds(rlgames("tournament", "resume=t1"))


def test_own_and_labelled_players_take_part_and_own_code_must_be_named_again(rlgames):
    Path("mine.py").write_text("def first(decision):\n    return decision.moves[0]\n")
    words = ("game=tic_tac_toe", "mine.py:first", "best", "labelled={weak:{name:mcts,simulations:5}}", "games=4")
    shown = succeeds(rlgames("tournament", *words, "out=run"))
    assert "weak: mcts simulations=5." in shown
    assert [pair["random_turns"] for pair in result_of("run")["pairs"]] == [3] * 3
    assert "runs only if you name it" in refused(rlgames("tournament", "resume=run"))
    succeeds(rlgames("tournament", "resume=run", "trust=[mine.py:first]"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((), "name from 2"),
        (("best",), "at least two"),
        (("best", "best"), "best is named twice"),
        (("best", "pubevall"), "pubevall does not exist"),
        (("best", "random", "anchor=novice"), "novice is not among the players"),
        (("best", "random", "games=3"), "must be even"),
    ],
)
def test_a_wrong_field_is_refused(rlgames, words, cause):
    assert cause in refused(rlgames("tournament", *words, "out=run"))
    assert not Path("run").exists()
