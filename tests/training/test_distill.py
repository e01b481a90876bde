import json
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

import rlgames as library
from rlgames import api
from rlgames.errors import InputError
from rlgames.games.batch import batch
from rlgames.games.contract import ONGOING
from rlgames.players import Network, Pubeval
from rlgames.training.build import build_run
from rlgames.training.selfplay.rounds import RoundPlan
from rlgames.training.start import finished
from rlgames.training.state import RunState
from tests.support import OWN_PIG, fails, full_disk, refused, result_of, settings_of, succeeds, train, weights_in

SMALL = ("algorithm=distill", "model.hidden=[16]", "eval.opponents=[]", "threads=1")
NOVICE = ("distill.teacher.name=network", "distill.teacher.checkpoint=novice")


def lessons(*words, games=3):
    settings = finished(settings_of("algorithm=distill", "eval.opponents=[]", *words)).settings
    self_play = build_run(settings).self_play
    runner = RunState.fresh(settings, self_play.loaded).runner
    return runner.collect(self_play, runner.freeze(), RoundPlan(range(games), 0, 0.5, 0)).samples


@pytest.fixture
def labels():
    return api.label(api.LabelSettings(player=Network("novice"), decisions=300, out="labelled"), quiet=True).file


def test_a_teacher_with_values_gives_every_moves_equity_and_its_best_moves_outcomes():
    samples, novice = lessons(*NOVICE, "distill.decisions=5"), library.load("novice")
    equities = novice.after_equity(samples["options/afterstates"])
    firsts = samples["options"].cumsum() - samples["options"]
    assert len(firsts) == 3 * 5
    np.testing.assert_allclose(samples["options/equities"], equities, atol=1e-5)
    np.testing.assert_allclose(samples["targets"], novice.after_outcomes(samples["afterstates"]), atol=1e-5)
    np.testing.assert_allclose(novice.after_equity(samples["afterstates"]), np.maximum.reduceat(equities, firsts))


def test_a_rollout_with_no_network_teaches_only_its_choices():
    samples = lessons("distill.teacher.name=rollout", "distill.teacher.base=pubeval", "distill.teacher.trials=2")
    assert "options/equities" not in samples
    assert set(samples["options/policy"].tolist()) == {0, 1}


def test_against_an_opponent_only_the_students_turns_are_samples():
    every_turn = ("game=tic_tac_toe", "td.opponent.name=random", "distill.decisions=9")
    assert 3 + 2 + 3 <= len(lessons(*every_turn)["afterstates"]) <= 5 + 4 + 5  # three games have 15 turns or more


def test_a_random_last_move_does_not_get_the_return_of_the_chosen_one():
    samples = lessons("game=tic_tac_toe", "td.epsilon=1", "distill.decisions=9", "init=best", games=200)
    game = library.load("best", game="tic_tac_toe").game
    results = batch(game).results_after(samples["afterstates"])
    is_over = results != ONGOING
    assert is_over.sum() > 100
    np.testing.assert_allclose(game.outcomes.equity(samples["targets"][is_over]), results[is_over], atol=1e-5)


def test_a_run_named_student_is_not_mistaken_for_the_runs_own_network(rlgames):
    train(*SMALL, "games=20", "out=student")
    words = ("train", *SMALL, "distill.teacher=network", "games=20")
    assert "write ./student" in refused(rlgames(*words, "distill.teacher.checkpoint=student"))
    succeeds(rlgames(*words, "distill.teacher.checkpoint=./student"))
    succeeds(rlgames("train", *SMALL, "games=20"))


def test_the_equities_that_are_fitted_are_those_that_the_student_plays_by():
    student, after = library.new_model(hidden=[8]), library.self_play(Pubeval(), 3).afterstates
    fitted = student.estimated_equities(torch.tensor(after)).detach()
    np.testing.assert_allclose(fitted, student(torch.tensor(after)).detach() @ student.points, atol=1e-5)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("distill.teacher=network", "td.lam=0.3"), "td.lam: is for λ-returns"),
        (("distill.teacher=pubeval", "model.policy=true", "distill.temperature=1"), "this teacher gives none"),
    ],
)
def test_a_key_that_this_teacher_leaves_without_an_effect_is_refused(rlgames, words, message):
    assert message in refused(rlgames("train", *SMALL, *words))


@pytest.mark.parametrize("teacher", [(), ("distill.teacher=pubeval",)])
def test_a_teacher_that_gives_no_outcomes_takes_a_lambda(rlgames, teacher):
    assert "lam: 0.3" in succeeds(rlgames("train", *SMALL, *teacher, "td.lam=0.3", "--cfg", "job"))


def test_the_default_teacher_searches_over_the_student():
    samples, novice = lessons("init=novice"), library.load("novice")
    best = np.maximum.reduceat(samples["options/equities"], samples["options"].cumsum() - samples["options"])
    rows = np.flatnonzero(samples["options/equities"] == best.repeat(samples["options"]))
    searched = novice.game.outcomes.equity(novice.look_ahead(samples["options/afterstates"][rows], 1))
    assert np.median(abs(samples["options/equities"][rows] - searched)) < 1e-5
    assert np.median(abs(novice.after_equity(samples["options/afterstates"][rows]) - searched)) > 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["true", "false"])
def test_it_learns_the_choices_of_a_teacher_without_values(policy):
    train(*SMALL, "distill.teacher=pubeval", f"model.policy={policy}", "games=1000", "out=run")
    played = library.self_play(Pubeval(), 10)

    def agreement(name):
        found = library.decide(Network(name), played.states, events=played.events)
        return np.mean(found.options.moves[found.options.rows(found.choices)] == played.moves)

    assert agreement("run") > agreement("run/checkpoints/games-00000000000.safetensors") + 0.2


@pytest.mark.slow
def test_it_learns_a_file_and_keeps_only_its_digest(rlgames, labels):
    words = (*SMALL, f"distill.labels={labels}", "games=1200", "checkpoint_every=400")
    train(*words, "out=whole")
    rows = [json.loads(line) for line in Path(labels).read_text().splitlines()]
    before, after = (
        api.grade(api.GradeSettings(player=Network(name), positions=labels), quiet=True).pr.mean
        for name in ("whole/checkpoints/games-00000000000.safetensors", "whole")
    )
    assert after < before / 3

    with full_disk("broken/state.safetensors", games=800):
        fails(rlgames("train", *words, "out=broken"))
    assert [name for name in load_file("broken/state.safetensors") if name.startswith("pending")] == ["pending/rows"]
    text = Path(labels).read_text()
    Path(labels).write_text("\n".join(map(json.dumps, [rows[0] | {"equity": 0.123}, *rows[1:]])))
    assert "distill.labels: its file has changed" in refused(rlgames("train", "resume=broken"))
    Path(labels).write_text(text)
    succeeds(rlgames("train", "resume=broken"))
    assert weights_in("broken") == weights_in("whole")


def test_a_file_teaches_the_outcomes_of_each_best_move(labels, monkeypatch):
    settings = finished(settings_of(*SMALL, f"distill.labels={labels}")).settings
    self_play, plan, shown = build_run(settings).self_play, RoundPlan(range(3), 0, 0.5, 0), []
    runner = RunState.fresh(settings, self_play.loaded).runner
    monkeypatch.setattr(runner.algorithm, "descend", lambda samples, games: shown.append(samples))
    runner.algorithm.learn(runner.collect(self_play, runner.freeze(), plan).samples, self_play.round(plan, "learn"))
    outcomes = library.load("novice").after_outcomes(shown[0]["afterstates"])
    np.testing.assert_allclose(shown[0]["targets"], outcomes, atol=2e-5)


@pytest.mark.parametrize("key", ["equity", "outcomes"])
def test_a_row_without_its_values_is_refused_by_its_line(labels, key):
    rows = [json.loads(line) for line in Path(labels).read_text().splitlines()]
    del rows[2][key]
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with pytest.raises(InputError, match=f"line 3: .* its `{key}`"):
        train(*SMALL, "distill.labels=rows.jsonl")


@pytest.mark.slow
def test_a_resumed_run_keeps_its_teachers_weights(rlgames):
    library.save(library.new_model(seed=1, hidden=[8]), "teacher")
    succeeds(
        rlgames(
            "train",
            *SMALL,
            "distill.teacher=network",
            "distill.teacher.checkpoint=teacher",
            "model.pruner=8",
            "games=20",
            "out=run",
        )
    )
    first = weights_in("run/checkpoints/games-00000000000.safetensors")
    assert weights_in("run")["pruner.layers.0.weight"] != first["pruner.layers.0.weight"]
    library.save(library.new_model(seed=2, hidden=[8]), "teacher")
    assert "distill.teacher: its file has changed" in refused(rlgames("train", "resume=run"))


@pytest.mark.slow
@pytest.mark.parametrize(("game", "games"), [("tic_tac_toe", 2000), (OWN_PIG, 1000)])
def test_expert_iteration_learns_with_its_defaults(game, games):
    train(
        f"game={game}",
        "algorithm=distill",
        f"games={games}",
        "eval.opponents=[random]",
        "eval.games=4000",
        "eval.points=2",
        "threads=1",
        "out=run",
    )
    first, *_, last = result_of("run")["matches"]
    assert last["ppg"]["low"] > first["ppg"]["high"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("distill.teacher=pubeval",), "is for algorithm=distill"),
        ((*SMALL, "distill.teacher=pubeval", "distill.labels=x"), "not both"),
        ((*SMALL, "distill.teacher=null"), "give a teacher"),
        ((*SMALL, "distill.labels=x"), "cannot read x"),
        ((*SMALL, "distill.labels=x", "td.epsilon=0.1"), "takes the place of games"),
        ((*SMALL, "distill.labels=x", "td.replay=2"), "takes the place of games"),
        ((*SMALL, "distill.teacher=pubeval", "game=tic_tac_toe"), "pubeval cannot play"),
    ],
)
def test_what_does_not_fit_is_refused_by_name(rlgames, words, message):
    assert message in refused(rlgames("train", *words))
