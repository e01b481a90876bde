"""One override must not wreck a run, and a run that is wrecked says so."""

import re
from pathlib import Path

import pytest

from rlgames import api
from rlgames.evaluation.history import History, PastMatch
from rlgames.folders import read_config
from rlgames.models.backend import Backend
from rlgames.settings import merged
from rlgames.stats import Estimate
from rlgames.training.monitoring.collapse import advice, fall
from tests.support import ROOT, TINY, result_of, weights_in

KEYS = ("lr", "batch_size", "weight_decay", "clip")
RUN = ("train", *TINY, "threads=1", "games=40", "eval.opponents=[]")


def used(**keys):
    optim = api.TrainSettings.from_dict(keys).to_dict()["optim"]
    return tuple(optim[key] for key in KEYS)


@pytest.mark.parametrize("name", ["soap", "adam", "sgd"])
def test_the_manual_gives_each_optimisers_tuned_settings(name):
    row = re.search(rf"^\| `{name}` \|(.*)\|", (ROOT / "docs/training.md").read_text("utf-8"), re.M)[1]
    *cells, for_sigmoids = re.sub(r",(?=\d)", "", row).split("|")
    documented = dict(zip(KEYS, map(float, cells), strict=True))
    assert used(optim={"name": name}) == tuple(documented.values())
    documented |= {key: float(value) for key, value in re.findall(r"`(\w+)` ([\d.]+)", for_sigmoids)}
    assert used(optim={"name": name}, model={"activation": "sigmoid"}) == tuple(documented.values())


def test_a_given_value_wins_also_if_it_is_another_choices_default(rlgames):
    assert rlgames(*RUN, "optim.name=sgd", "optim.lr=0.005", "out=run").status == 0
    assert [read_config(Path("run"))["optim"][key] for key in KEYS] == [0.005, 128, 2e-6, 0.1]
    assert used(optim={"lr": 0.005}, model={"activation": "sigmoid"})[:2] == (0.005, 1024)


def test_an_optimiser_that_is_given_in_full_is_not_clipped():
    assert used(optim={"name": "sgd", "lr": 0.1, "batch_size": 64, "weight_decay": 0})[3] == 0


def test_a_model_from_init_gets_the_settings_for_its_activation(rlgames):
    assert rlgames(*RUN, "model.activation=sigmoid", "out=parent").status == 0
    periodic = api.EvalSettings(opponents=())
    child = api.train(api.TrainSettings(init="parent", games=20, eval=periodic), quiet=True)
    assert read_config(Path(child.folder))["optim"]["lr"] == 0.02


def test_only_a_limit_that_gradients_reach_changes_the_weights(rlgames):
    for clip in ("0", "1e9", "0.01"):
        assert rlgames(*RUN, "optim.name=sgd", f"optim.clip={clip}", f"out={clip}").status == 0
    assert weights_in("0") == weights_in("1e9") != weights_in("0.01")


@pytest.mark.slow
@pytest.mark.parametrize("word", ["optim.name=sgd", "optim.name=adam", "model.activation=sigmoid"])
def test_a_choice_alone_learns(rlgames, word):
    """An untrained network has about −2.2. experiments/learning has runs of full length.

    With 8,000 games, a sigmoid network has not always left its first plateau.
    """
    words = ("games=12000", "eval.opponents=[pubeval]", "eval.games=400", "threads=1", "out=run")
    assert rlgames("train", word, *words).status == 0
    assert result_of("run")["evaluations"]["pubeval"]["ppg"]["low"] > -1


def test_a_network_that_values_all_positions_alike_is_named_with_the_setting_to_change(rlgames):
    words = ("train", "init=novice", "games=1600", "eval.opponents=[]", "td.games_per_round=100")
    assert "collapsed" not in rlgames(*words, "out=sound").out
    assert result_of("sound")["collapse"] is None
    status, shown, _ = rlgames(*words, "optim.weight_decay=10", "optim.lr=0.05", "out=wrecked")
    assert (status, "the run has collapsed" in shown) == (0, True)
    assert "same chance of winning. Try optim.lr=0.005 in place of 0.05, or optim.weight_decay=0.03" in " ".join(
        shown.split()
    )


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
    status, _, message = rlgames(*RUN)
    assert (status, "Give optim.name=adam" in message) == (2, True)
