"""From the keys that a user gives to a run's values. No game is played here."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from hypothesis import given, reject
from hypothesis import settings as examples
from hypothesis import strategies as st
from omegaconf import OmegaConf

from rlgames.api import EvalSettings, ModelSettings, OptimSettings, TdSettings, TrainSettings
from rlgames.errors import InputError
from rlgames.games import game_names
from rlgames.settings import flatten, merged
from rlgames.training.presets import preset_names
from rlgames.training.schedules import lam_at
from rlgames.training.start import finished
from tests.support import ROOT

TUNED = ("lr", "batch_size", "weight_decay", "clip")
FULL = {"td.games_per_round": 2048, "td.games_at_once": 16_384, "optim.batch_size": 12_288, "optim.lr": 0.007}
ROUNDS = {key: FULL[key] for key in FULL if key.startswith("td.")}


def settings_of(words):
    return TrainSettings.from_dict(OmegaConf.to_container(OmegaConf.from_dotlist(words.split())))


def values_of(words, on_gpu=False):
    return flatten(finished(settings_of(words), on_gpu).settings.to_dict())


def notes_of(words, on_gpu=False):
    return " ".join(finished(settings_of(words), on_gpu).notes)


# Copies and equality


@pytest.mark.parametrize(
    "changes",
    [
        {"game": "tic_tac_toe"},
        {"game": "tic_tac_toe", "games": 600_000},
        {"game": "connect_four", "algorithm": "alphazero"},
        {"minutes": 1},
        {"games": 6000},
        {"optim": OptimSettings(name="sgd")},
        {"model": ModelSettings(activation="sigmoid")},
        {"experiment": "novice"},
    ],
    ids=str,
)
def test_a_copy_with_changes_is_what_new_settings_would_be(changes):
    copy, new = replace(TrainSettings(seed=3), **changes), TrainSettings(seed=3, **changes)
    assert copy == new
    assert copy.to_dict() == new.to_dict()


def test_a_copy_of_a_group_keeps_what_was_given_and_reads_as_before():
    settings = TrainSettings(game="tic_tac_toe", optim={"warm_up": 0.1})
    optim = replace(settings.optim, name="adam")
    assert (optim.lr, replace(settings, optim=optim).optim) == (
        0.01,
        settings_of("game=tic_tac_toe optim.name=adam optim.warm_up=0.1").optim,
    )


def test_settings_that_would_train_differently_on_a_gpu_are_not_equal():
    plain, same_values = TrainSettings(), TrainSettings(optim=OptimSettings(lr=0.0025))
    assert plain.to_dict() == same_values.to_dict()
    assert finished(plain, on_gpu=True).settings != finished(same_values, on_gpu=True).settings
    assert plain != same_values == TrainSettings(optim={"lr": 25e-4})


CHOICES = {
    "game": game_names(),
    "algorithm": ["td", "alphazero", "mine.py:Mine"],
    "experiment": ["novice", "champion", "champion_gpu", "sprint", "td_gammon"],
    "games": [30, 20_000, 10**7],
    "minutes": [2],
    "model.activation": ["sigmoid", "tanh"],
    "td.lam": [0.7, 0.1],
    "td.final_fraction": [0.5],
    "td.games_per_round": [100, 5000],
    "td.games_at_once": [None, 500],
    "optim.name": ["soap", "sgd", "torch.optim.RMSprop"],
    "optim.lr": [0.005],
    "optim.batch_size": [3072],
    "eval.every": [25_000, 70],
    "eval.games": [20, 4000],
    "eval.points": [3, None],
    "eval.max_share": [0.5],
}
KEYS = st.lists(st.sampled_from([(key, value) for key in CHOICES for value in CHOICES[key]]), max_size=6).map(dict)


@examples(max_examples=60)
@given(KEYS, st.booleans(), st.booleans())
def test_resolving_twice_changes_nothing_on_any_device(keys, first_on_gpu, then_on_gpu):
    try:
        once = finished(TrainSettings.from_dict(merged({}, keys)), first_on_gpu).settings
    except InputError:
        reject()
    config = once.to_dict()
    for again in (once, replace(once), TrainSettings.from_dict(config), TrainSettings.from_stored(config)):
        assert finished(again, then_on_gpu) == (once, [])
    assert all(flatten(config)[key] == value for key, value in keys.items() if key != "experiment")


# Optimisers


@pytest.mark.parametrize("name", ["soap", "adam", "sgd"])
def test_the_manual_gives_each_optimisers_tuned_settings(name):
    row = re.search(rf"^\| `{name}` \|(.*)\|", (ROOT / "docs/training.md").read_text("utf-8"), re.M)[1]
    *cells, for_sigmoids = re.sub(r",(?=\d)", "", row).split("|")
    documented = dict(zip(TUNED, map(float, cells), strict=True))
    assert settings_of(f"optim.name={name}").optim.to_dict().items() > documented.items()
    documented |= {key: float(value) for key, value in re.findall(r"`(\w+)` ([\d.]+)", for_sigmoids)}
    assert settings_of(f"optim.name={name} model.activation=sigmoid").optim.to_dict().items() > documented.items()


@pytest.mark.parametrize(
    ("words", "tuned"),
    [
        ("optim.name=sgd optim.lr=0.005", [0.005, 128, 2e-6, 0.1]),
        ("optim.lr=0.005 model.activation=sigmoid", [0.005, 1024, 0.03, 0]),
        ("optim.name=sgd optim.lr=0.1 optim.batch_size=64 optim.weight_decay=0", [0.1, 64, 0, 0.1]),
    ],
)
def test_a_given_value_wins_and_changes_no_other(words, tuned):
    assert [getattr(settings_of(words).optim, key) for key in TUNED] == tuned


# Presets


@pytest.mark.parametrize("preset", preset_names())
def test_a_preset_works_from_python_and_yields_to_a_budget(preset):
    needed = {"td": {"opponent": "pubeval"}} if preset == "best_response" else {}
    settings = TrainSettings(experiment=preset, minutes=2, **needed)
    assert (settings.games, settings.minutes) == (None, 2)
    assert settings.learning() != TrainSettings(minutes=2).learning()


def test_a_preset_can_build_on_another():
    settings = TrainSettings(experiment="champion_5")
    assert (settings.model.hidden, settings.td.rivals, settings.optim.lr) == ((640, 256, 128), 60, 0.00037)


@pytest.mark.parametrize("change", ["optim.name=sgd", "optim.name=adam", "model.activation=sigmoid"])
def test_a_presets_tuning_is_dropped_with_its_optimiser_or_activation(change):
    without_preset = f"games=8500 model.hidden=[80] model.activation=relu td.schedule=constant {change}"
    without_preset += " td.games_per_round=100"
    assert values_of(f"experiment=novice {change}") == values_of(without_preset)
    assert "drops its optim.schedule=constant optim.betas=[0.8,0.99]" in notes_of(f"experiment=novice {change}")


def test_a_preset_keeps_its_tuning_beside_its_own_optimiser():
    words = "experiment=novice optim.name=soap model.activation=relu"
    assert (values_of(words), notes_of(words)) == (values_of("experiment=novice"), "")


def test_a_users_own_preset_counts_as_their_keys():
    Path("mine.yaml").write_text(
        "experiment: champion\nminutes: 2\ntd.lam: 0.5\noptim: {lr: 1e-4}\neval: {stride: {best: 2}}"
    )
    values = values_of("experiment=mine.yaml optim.name=adam games=400000")
    assert (values["optim.lr"], values["optim.batch_size"], values["model.pruner"]) == (1e-4, 512, 64)
    assert (values["games"], values["minutes"], values["td.schedule"]) == (400_000, None, "constant")
    assert (values["eval.stride.best"], values["eval.stride.mcts"]) == (2, 5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("td: {lambda: 1}", "Did you mean lam?"),
        ("td: [", "not plain YAML"),
        ("", "keys and values"),
        ("tag: a${seed}", "only the command line"),
        ("td: {target: one_roll, lam: 0.1}", "has no λ"),
    ],
)
def test_a_bad_preset_is_refused(text, cause):
    Path("mine.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        TrainSettings(experiment="mine.yaml")


def test_the_config_of_an_earlier_release_gives_that_runs_settings():
    file = ROOT / "tests/stored/format_1_folders/finished/config.yaml"
    Path("config.yaml").write_text(file.read_text().replace("name: adam", "name: sgd"))
    settings = TrainSettings(experiment="config.yaml", seed=5)
    assert (settings.optim.name, settings.optim.clip, settings.eval.points, settings.seed) == ("sgd", 0, None, 5)


# λ


@pytest.mark.parametrize(
    ("words", "first", "last"),
    [
        ("", 0.7, 0.14),
        ("td.lam=0.9", 0.9, 0.9),
        ("td.lam=0.7", 0.7, 0.7),
        ("td.lam=0.9 td.schedule=linear", 0.9, 0.18),
        ("td.lam=0.9 td.final_fraction=0.2", 0.9, 0.18),
        ("experiment=champion", 0.7, 0.21),
        ("experiment=champion td.lam=0.9", 0.9, 0.9),
        ("experiment=novice td.final_fraction=0.5", 0.7, 0.35),
        ("game=hypergammon", 0.9, 0.72),
    ],
)
def test_a_given_lambda_holds_unless_a_schedule_is_given_too(words, first, last):
    assert [lam_at(settings_of(words).td, spent) for spent in (0, 1)] == pytest.approx([first, last])


def test_a_lambda_holds_over_a_runs_config_too():
    Path("config.yaml").write_text(yaml.safe_dump(TrainSettings().to_dict()))
    assert lam_at(TrainSettings(experiment="config.yaml").td, 1) == pytest.approx(0.14)
    assert lam_at(TrainSettings(experiment="config.yaml", td={"lam": 0.9}).td, 1) == 0.9


def test_a_group_from_other_settings_keeps_the_values_that_it_shows():
    champion = TrainSettings(experiment="champion")
    groups = {"model": champion.model, "td": champion.td, "optim": champion.optim}
    for made in (TrainSettings(**groups), replace(TrainSettings(seed=1), **groups)):
        assert {name: getattr(made, name) for name in groups} == groups
    with_sgd = replace(champion, optim=replace(champion.optim, name="sgd"))
    assert with_sgd.optim == TrainSettings(optim={"name": "sgd"}).optim
    assert replace(champion, optim=OptimSettings(name="sgd")).optim == with_sgd.optim


def test_a_lambda_holds_in_a_copy_too():
    settings = TrainSettings()
    assert lam_at(replace(settings, td=replace(settings.td, lam=0.7)).td, 1) == 0.7
    assert lam_at(TrainSettings(td=TdSettings(lam=0.7)).td, 1) == 0.7


# Keys without an effect

ZERO = "game=tic_tac_toe algorithm=alphazero"


@pytest.mark.parametrize(
    ("words", "key"),
    [
        ("td.target=one_roll", "td.lam=0.5"),
        ("td.target=one_roll", "td.schedule=cosine"),
        ("td.target=one_roll", "td.final_fraction=0.5"),
        ("td.schedule=constant", "td.final_fraction=0.5"),
        ("optim.schedule=constant", "optim.final_fraction=0.5"),
        ("optim.final_fraction=1", "optim.schedule=cosine"),
        ("optim.name=sgd", "optim.betas=[0.5,0.5]"),
        ("", "td.symmetries=false"),
        ("algorithm=cube init=novice", "optim.equity_weight=1"),
        ("algorithm=cube init=novice", "grow=true"),
        ("algorithm=cube init=novice", "td.schedule=cosine"),
        (f"{ZERO} td.replay=0", "alphazero.reuse=3"),
        (f"{ZERO} alphazero.noise=0", "alphazero.noise_concentration=3"),
        (f"{ZERO} alphazero.temperature=0", "alphazero.temperature_turns=3"),
        (f"{ZERO} alphazero.temperature_turns=0", "alphazero.temperature=3"),
    ],
)
def test_a_key_that_would_have_no_effect_is_refused_but_not_in_a_stored_config(words, key):
    name, _, value = key.partition("=")
    with pytest.raises(InputError, match=f"^{name}: "):
        finished(settings_of(f"{words} {key}"), on_gpu=False)
    config = merged(finished(settings_of(words), on_gpu=False).settings.to_dict(), {name: yaml.safe_load(value)})
    Path("config.yaml").write_text(yaml.safe_dump(config))
    for settings in (TrainSettings.from_stored(config), TrainSettings(experiment="config.yaml", seed=0)):
        assert finished(settings, on_gpu=False).settings.changed({"log_every": 7}).to_dict() == config | {
            "log_every": 7
        }


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("td.reuse=2", "td.reuse: needs td.replay"),
        (f"{ZERO} td.reuse=2", "Give alphazero.reuse"),
        ("td.starts_share=0.5", "td.starts_share: needs td.starts"),
        ("game=hypergammon td.rivals=60", "td.epsilon is set"),  # its tuned values count, td.luck among them
        ("td.rivals=60", "td.rivals: needs td.luck"),
        ("td.rivals=60 td.luck=true td.epsilon=0.1", "td.epsilon is set"),
        ("eval.every=1000 eval.points=10", "not both"),
        ("eval.games=100 eval.max_share=0.5", "not both"),
        ("eval.every=1000 eval.max_share=0.5", "eval.max_share: needs eval.points"),
    ],
)
def test_keys_that_do_not_fit_together_are_refused(words, cause):
    with pytest.raises(InputError, match=cause):
        settings_of(words)


def test_a_key_at_its_default_is_not_refused():
    assert values_of("td.target=one_roll td.lam=0.7")["td.lam"] == 0.7
    assert values_of("algorithm=cube init=novice optim.equity_weight=5")["optim.equity_weight"] == 5


def test_a_games_own_opponents_can_be_named_in_python():
    assert TrainSettings(game="hypergammon", eval=EvalSettings(opponents=["perfect"])).opponents[0].name == "perfect"


# A GPU


@pytest.mark.parametrize(
    ("words", "picked"),
    [
        ("", FULL),
        ("games=100000000", FULL),
        ("minutes=5", FULL),
        ("games=20000", {"td.games_per_round": 68, "td.games_at_once": 544}),
        ("games=30", {"td.games_at_once": 10}),
        ("td.luck=true", FULL),
        ("td.games_at_once=8192", {key: FULL[key] for key in FULL if key != "td.games_at_once"}),
        ("td.games_at_once=500", {"td.games_per_round": 500}),
        ("td.games_at_once=50", {}),
        ("td.games_at_once=null", {}),
        ("td.games_per_round=50", {"td.games_at_once": 400}),
        ("optim.lr=0.002", {key: FULL[key] for key in FULL if key != "optim.lr"}),
        ("optim.batch_size=3072", ROUNDS),
        ("optim.name=adam", ROUNDS),
        ("experiment=champion", FULL),
        ("experiment=sprint", FULL | {"td.replay": 2}),
        ("experiment=champion_gpu", {}),
    ],
)
def test_a_gpus_sizes_follow_the_budget_and_leave_given_keys_alone(words, picked):
    on_cpu, on_gpu = values_of(words), values_of(words, on_gpu=True)
    assert on_gpu.pop("td.ramp_games") is None
    assert {key: value for key, value in on_gpu.items() if value != on_cpu[key]} == picked


def test_a_run_says_which_of_a_presets_sizes_a_gpu_replaces():
    assert "in place of the preset's td.games_per_round=120 optim.lr=0.003" in notes_of("experiment=champion", True)
