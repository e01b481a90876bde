"""One override must not wreck a run, and a run that is wrecked says so."""

import pytest

from rlgames import api
from rlgames.evaluation.history import History, PastMatch
from rlgames.models.backend import Backend
from rlgames.settings import merged
from rlgames.stats import Estimate
from rlgames.training.monitoring.collapse import advice, fall
from tests.support import TINY, refused, result_of, succeeds, train, weights_in

RUN = (*TINY, "threads=1", "games=40", "eval.opponents=[]")


def test_only_a_limit_that_gradients_reach_changes_the_weights():
    for clip in ("0", "1e9", "0.01"):
        train(*RUN, "optim.name=sgd", f"optim.clip={clip}", f"out=clip{clip}")
    assert weights_in("clip0") == weights_in("clip1e9") != weights_in("clip0.01")


@pytest.mark.slow
@pytest.mark.parametrize("word", ["optim.name=sgd", "optim.name=adam", "model.activation=sigmoid"])
def test_a_choice_alone_learns(word):
    """An untrained network has about −2.2. experiments/learning has runs of full length.

    With 8,000 games, a sigmoid network has not always left its first plateau.
    """
    words = ("games=12000", "eval.opponents=[pubeval]", "eval.games=400", "threads=1", "out=run")
    train(word, *words)
    assert result_of("run")["evaluations"]["pubeval"]["ppg"]["low"] > -1


def test_a_network_that_values_all_positions_alike_is_named_with_the_setting_to_change(rlgames):
    words = ("train", "init=novice", "games=1600", "eval.opponents=[]", "td.games_per_round=100")
    assert "collapsed" not in rlgames(*words, "out=sound").out
    assert result_of("sound")["collapse"] is None
    shown = " ".join(succeeds(rlgames(*words, "optim.weight_decay=10", "optim.lr=0.05", "out=wrecked")).split())
    assert "the run has collapsed" in shown
    assert "same chance of winning. Try optim.lr=0.005 in place of 0.05, or optim.weight_decay=0.03" in shown


@pytest.mark.parametrize("given", [{"games": 5_000_000, "optim": {"lr": 0.007}}, {"experiment": "champion_gpu"}])
def test_a_long_budget_does_not_make_a_usual_rate_suspect(given):
    assert advice(api.TrainSettings.from_dict(given)).startswith("One run cannot show why.")


@pytest.mark.parametrize(
    "given", [{}, {"td": {"lam": 0.71}}, {"optim": {"lr": 0.006}}, {"optim": {"batch_size": 3000}}]
)
def test_a_collapse_is_not_blamed_on_a_setting_for_being_another_than_the_default(given):
    assert advice(api.TrainSettings.from_dict(given)).startswith("One run cannot show why.")
    with_suspect = merged(given, {"optim.weight_decay": 10})
    assert advice(api.TrainSettings.from_dict(with_suspect)) == "Try optim.weight_decay=0.03 in place of 10.0."


@pytest.mark.parametrize(
    ("curve", "has_fallen"), [([-2, 0.3, -1], True), ([-2, 0.3, -0.3], False), ([-1.2, -2.5], False)]
)
def test_a_fall_counts_beyond_the_noise_and_not_from_the_untrained_network(curve, has_fallen):
    estimates = [Estimate(ppg, ppg - 0.1, ppg + 0.1) for ppg in curve]
    matches = [PastMatch("x", step, 0, 100, ppg, ppg) for step, ppg in enumerate(estimates)]
    assert bool(fall(History(opponents={"x": {}}, matches=matches))) == has_fallen


def test_soap_is_refused_on_apples_gpu(rlgames, monkeypatch):
    monkeypatch.setattr(Backend, "choose", lambda *_, **__: Backend("mps"))
    assert "Give optim.name=adam" in refused(rlgames("train", *RUN))
