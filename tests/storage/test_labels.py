"""How a report names its groups, which settings it lists, and which group it takes for the baseline."""

from itertools import product
from pathlib import Path

import pytest

from rlgames import api
from rlgames.errors import InputError
from rlgames.storage.run_keys import chosen_keys
from tests.storage.made_up import reported, store, store_seeds

OWN = {"algorithm": "mine.py:Ppo"}


def store_all(*settings):
    for number, given in enumerate(settings):
        store(f"runs/{number:02}", given)


def labels(**keys):
    return reported("runs", **keys).table["group"].tolist()


def test_keys_that_follow_from_another_are_not_named_and_are_still_listed():
    store_all({"optim.name": "soap"}, {"optim.name": "adam"}, {"optim.name": "sgd"})
    report = reported("runs")
    assert report.table["group"].tolist() == ["optim.name=soap", "optim.name=adam", "optim.name=sgd"]
    assert "optim.weight_decay" in Path(report.folder, "table.md").read_text("utf-8")


def test_a_grid_keeps_its_own_keys_although_one_other_tells_all_apart():
    grid = product((8, 16), (1000, 3000))
    store_all(*({"model.hidden": [units], "games": games, "optim.batch_size": units + games} for units, games in grid))
    assert labels() == [f"games={games} model.hidden=[{units}]" for units in (8, 16) for games in (1000, 3000)]


def test_a_key_that_was_chosen_is_named_before_an_earlier_one_that_follows():
    store_all({"td.final_fraction": 0.5, "td.lam": 0.5}, {"td.lam": 0.5, "td.replay": 3})
    assert labels() == ["td.replay=0", "td.replay=3"]  # td.schedule differs too


def test_an_extension_is_not_named_by_its_last_budget_alone():
    store("runs/first", {"games": 5000})
    store("runs/more", {"games": 1000}, stages=[{"games": 5000, "settings": "a"}])
    assert labels()[1] == "extended_after=5000_games_a"


@pytest.mark.parametrize(("other", "is_advised"), [({"games": 200_000}, True), ({"optim": {"name": "sgd"}}, False)])
def test_an_equal_rate_is_advised_only_where_the_budget_changed_it(other, is_advised):
    store("runs/one", {})
    store("runs/other", other)
    text = Path(reported("runs").folder, "table.md").read_text("utf-8")
    assert ("optim.lr. To keep those equal" in text) == is_advised


def test_a_short_budget_is_no_failure_and_the_sizes_that_follow_it_are_pointed_out():
    store("runs/short", {"games": 3000}, ppg=(-2, -1.5))
    store("runs/long", {"games": 30_000}, ppg=(-2, 0.4))
    text = Path(reported("runs").folder, "table.md").read_text("utf-8")
    assert "collapsed" not in text
    assert "The groups also differ in td.games" in text


def test_the_chosen_keys_are_those_that_were_given():
    given = {"games": 5000, "optim": {"name": "adam"}, "td": {"lam": 0.3, "opponent": "pubeval"}}
    assert chosen_keys(api.TrainSettings(**given).learning(), ()) == {
        "games",
        "optim.name",
        "td.lam",
        "td.opponent.name",
    }


def test_an_ablation_names_each_group_by_its_one_change():
    store_all({"td.replay": 2}, {}, {"optim.clip": 1}, {"model.head": "sigmoid"})
    report = reported("runs")
    centre = "model.head=softmax td.replay=0 optim.clip=0.0"
    assert report.table["group"].tolist() == ["td.replay=2", centre, "optim.clip=1.0", "model.head=sigmoid"]
    assert report.table["baseline"][0] == centre


def test_each_group_names_its_own_kind_of_budget():
    store_all({"games": 1000}, {"games": None, "minutes": 1}, {"games": None, "cpu_minutes": 1})
    assert labels() == ["games=1000", "minutes=1.0", "cpu_minutes=1.0"]


def test_a_group_is_not_named_by_a_setting_that_it_ignores():
    store_all({"td.target": "one_roll"}, {"td.lam": 0.2}, {"td.lam": 0.4})
    table = reported("runs").table
    assert table["group"].tolist() == ["td.target=one_roll", *(f"td.target=returns td.lam={lam}" for lam in (0.2, 0.4))]
    assert table[["td.lam", "lam_start"]].isna().all(axis=1).tolist() == [True, False, False]


def test_runs_that_differ_only_in_what_they_ignore_are_one_group():
    store("runs/a", {"td.schedule": "constant"})
    config = store("runs/b", {"td.schedule": "constant", "seed": 1}) / "config.yaml"
    config.write_text(config.read_text().replace("final_fraction: 0.2\n", "final_fraction: 0.3\n"))
    assert "final_fraction: 0.3\n" in config.read_text()
    assert reported("runs").table["seeds"].tolist() == [2]


@pytest.mark.parametrize(("other", "has_lambda"), [({"options.clip": 1}, False), ({"td.lam": 0.1}, True)])
def test_an_own_algorithm_has_a_lambda_only_if_its_runs_differ_in_that(other, has_lambda):
    store_all(OWN, OWN | other)
    assert ("λ" in Path(reported("runs").folder, "table.md").read_text("utf-8")) == has_lambda


def test_labels_are_names_in_order_or_keys():
    store_all({"optim.name": "soap", "optim.lr": 0.1}, {"optim.name": "adam", "optim.lr": 0.2})
    assert labels(labels=["SOAP", "Adam"], baseline="Adam") == ["SOAP", "Adam"]
    assert labels(labels=["optim.lr", "games"]) == ["optim.lr=0.1 games=1000", "optim.lr=0.2 games=1000"]
    with pytest.raises(InputError, match=r"2 names, one for each group: optim\.name=soap; optim\.name=adam"):
        labels(labels=["SOAP"])
    with pytest.raises(InputError, match=r"do not tell optim\.name=soap from optim\.name=adam"):
        labels(labels=["games"])


def test_the_baseline_may_be_named_by_a_setting_that_no_label_has():
    store_all({"optim.name": "soap", "optim.lr": 0.1}, {"optim.name": "adam", "optim.lr": 0.2})
    assert reported("runs", baseline="optim.lr=0.2").table["baseline"][0] == "optim.name=adam"


@pytest.mark.parametrize(
    ("of_default", "baseline"),
    [
        ({"ppg": (-2, 0.1)}, "td.replay=0"),
        ({"ppg": (-2, -1.9)}, "td.replay=2"),
        ({"ppg": (-2, 0.1), "collapse": "It fell."}, "td.replay=2"),
        ({"ppg": (-2, 0.1), "seeds": 1}, "td.replay=2"),
    ],
    ids=["sound", "learnt nothing", "collapsed", "one seed"],
)
def test_the_baseline_has_the_defaults_unless_those_failed(of_default, baseline):
    for name, replay, end in (("a", 1, -1.5), ("b", 2, 0.2), ("c", 3, 0.4)):
        store_seeds(f"runs/{name}", {"td.replay": replay}, ppg=(-2, end))
    store_seeds("runs/d", **of_default)
    assert reported("runs").table["baseline"][0] == baseline
