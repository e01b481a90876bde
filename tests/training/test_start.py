"""What a GPU, `init` and `extend` add to a run's settings, and what an extended run does with new ones."""

import shutil
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

import rlgames
from rlgames import api
from rlgames.errors import InputError
from rlgames.folders import read_config
from rlgames.settings import merged
from rlgames.training.schedules import lam_at
from rlgames.training.start import finished
from tests.stand_in_gpu import stand_in_gpu
from tests.support import TINY, curves_in, refused, succeeds, train, weights_in

RUN = (*TINY, "games=40", "threads=1", "eval.opponents=[]")
SCALED = """
import copy, torch, rlgames

class Scaled(rlgames.Td):
    def __init__(self, scale=1.0, patience=3):
        self.scale, self.rounds, self.left = scale, 0, patience

    def start(self):
        self.weight, self.target = torch.tensor(self.settings.optim.equity_weight), copy.deepcopy(self.module)

    def targets(self, actor, played, games):
        return rlgames.lambda_returns(played, self.scale * games.lam)

    def loss(self, batch):
        return self.module.loss(batch["afterstates"], batch["targets"], float(self.weight))

    def learn(self, samples, games):
        self.rounds, self.left = self.rounds + 1, self.left - 1
        self.log(rounds=self.rounds)
        super().learn(samples, games)
"""


def settings_for(**keys):
    return finished(api.TrainSettings(device="cpu", **keys)).settings


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    return train(*RUN, "td.replay=3", "eval.stride.best=2", f"out={tmp_path_factory.mktemp('runs')}/earlier").folder


@pytest.mark.parametrize(
    ("keys", "at_once"), [({}, 16_384), ({"device": "cpu"}, None), ({"device": "cuda", "td": {"epsilon": 0.1}}, None)]
)
def test_only_a_run_whose_self_play_stays_on_the_gpu_takes_its_sizes(keys, at_once):
    with stand_in_gpu():
        settings, notes = finished(api.TrainSettings(**keys))
    assert (settings.td.games_at_once, len(notes)) == (at_once, bool(at_once))


def test_init_gives_the_model_keys_that_were_left_out():
    assert settings_for(init="novice").model == rlgames.load("novice").module.settings
    grown = settings_for(init="novice", grow=True, model={"hidden": [160]}).model
    assert (grown.hidden, grown.activation) == ((160,), "relu")
    cubes = [settings_for(init=name, algorithm="cube").model.cube for name in ("novice", "best_cube")]
    assert cubes == [64, 128]


def test_a_model_from_init_gets_the_tuning_for_its_activation_and_a_share_of_that_rate():
    rlgames.save(rlgames.new_model(hidden=[8], activation="sigmoid", seed=0), "net")
    optim = [settings_for(init="net", games=games).optim for games in (10**6, 1000)]
    assert [(each.lr, each.batch_size) for each in optim] == [(0.02, 1024), (0.0002, 1024)]
    assert settings_for(init="net", games=1000, optim={"lr": 0.02}).optim.lr == 0.02


def test_init_means_todays_network_whatever_layers_are_given():
    with pytest.raises(InputError, match="init: best has another model"):
        train("experiment=champion", "init=best", "games=2", "eval.opponents=[]", "device=cpu")


@pytest.mark.parametrize(
    ("td", "first", "last"),
    [
        ({}, 0.14, 0.14),
        ({"final_fraction": 0.5}, 0.14, 0.07),
        ({"lam": 0.9}, 0.9, 0.9),
        ({"schedule": "linear"}, 0.14, 0.028),
    ],
)
def test_an_extended_runs_lambda_stays_unless_it_is_told_to_fall(earlier, td, first, last):
    settings = settings_for(extend=earlier, td=td)
    assert [lam_at(settings.td, spent) for spent in (0, 1)] == pytest.approx([first, last])
    assert finished(settings).settings == settings


def test_an_extensions_rate_follows_its_budget_and_recovers_after_a_short_one():
    def rate_of(**keys):
        return finished(api.TrainSettings(device="cpu", **keys)).settings.optim.lr

    train(*TINY, "games=40", "eval.opponents=[]", "out=first")
    assert [rate_of(extend="first", games=games) for games in (4, 40, 4000)] == [0.00015, 0.0015, 0.0015]
    train("extend=first", "games=4", "device=cpu", "out=brief")
    assert [rate_of(extend="brief", games=games) for games in (4, 40, 4000)] == [0.00015, 0.0015, 0.0015]
    train("init=novice", "games=2", "eval.opponents=[]", "device=cpu", "out=tried")
    assert rate_of(extend="tried", games=2) < 1e-5
    assert [rate_of(extend="tried", games=games) for games in (150_000, 600_000)] == [0.0015, 0.00075]


def test_a_list_or_an_interpolation_takes_no_default_that_init_replaces(rlgames):
    assert "give the whole list" in refused(rlgames("train", "init=novice", "model.hidden.0=99", "--cfg", "job"))
    shown = succeeds(rlgames("train", "init=novice", "games=100", "tag=${optim.lr}_${model.hidden}", "--cfg", "job"))
    config = yaml.safe_load(shown)
    assert config["tag"] == f"{config['optim']['lr']}_[80]"


@pytest.mark.parametrize("on_gpu", [False, True])
def test_the_same_keys_resume_a_run_whose_preset_gave_way(on_gpu):
    keys = {"experiment": "champion", "optim.name": "adam", "td.lam": 0.5}
    stored = finished(api.TrainSettings.from_dict(merged({}, keys)), on_gpu).settings
    assert stored.changed(keys).learning() == stored.learning()
    assert stored.changed({"experiment": "sprint"}).learning() != stored.learning()


def test_keys_are_checked_against_the_extended_runs_and_not_against_the_defaults(earlier):
    settings = settings_for(extend=earlier, minutes=1, td={"reuse": 2}, eval={"stride": {"novice": 3}})
    assert (settings.games, settings.td.replay, settings.eval.stride) == (None, 3, {"best": 2, "novice": 3})
    with pytest.raises(InputError, match=r"td\.rivals: needs td\.luck"):
        settings_for(extend=earlier, td={"rivals": 1})


def test_a_stored_key_without_an_effect_does_not_stop_an_extension(earlier):
    config = merged(read_config(Path(shutil.copytree(earlier, "run"))), {"td.target": "one_roll", "td.lam": 0.1})
    Path("run/config.yaml").write_text(yaml.safe_dump(config))
    assert settings_for(extend="run").td.target == "one_roll"


def test_replay_goes_on_when_an_extension_changes_the_kind_of_its_samples(earlier):
    with_rivals = train(f"extend={earlier}", "td.luck=true", "td.rivals=60", "threads=1", "device=cpu")
    assert train(f"extend={with_rivals.folder}", "td.rivals=0", "threads=1", "device=cpu").games == 120


def test_an_own_algorithm_is_extended_with_its_new_settings_and_keeps_what_it_has_changed():
    Path("mine.py").write_text(SCALED)
    train(*RUN, "algorithm=mine.py:Scaled", "options.scale=1", "out=first")
    again = ("extend=first", "trust=[mine.py:Scaled]", "threads=1", "device=cpu", "td.lam=0.8")
    changes = ("options.scale=1", "options.patience=3", "options.scale=0.5", "optim.equity_weight=1")
    same, also_same, *others = (weights_in(train(*again, word, f"out={word}").folder) for word in changes)
    assert same == also_same
    assert same not in others
    assert curves_in("options.scale=0.5")["train/rounds"][-1][1] > 2
    with pytest.raises(InputError, match=r"options: they decide self\.left, which that run has changed"):
        train(*again, "options.patience=9", "out=refused")
    assert not Path("refused").exists()


OTHER_VALUES = """
seed=3 grow=true options.a=1 td.target=one_roll td.lam=0.33 td.schedule=cosine td.final_fraction=0.6 td.luck=true
td.games_per_round=6 td.epsilon=0.3 td.temperature=0.3 td.replay=1 td.starts=starts.txt td.opponent=random
td.symmetries=false td.games_at_once=4 td.random_turns=3 td.reuse=0.3 td.starts_share=0.5 td.rivals=9
td.ramp_games=90
optim.name=sgd optim.lr=0.0123 optim.schedule=cosine optim.final_fraction=0.6 optim.betas=[0.3,0.9] optim.warm_up=0.6
optim.weight_decay=0.2 optim.batch_size=37 optim.equity_weight=2 optim.options.a=1 optim.clip=0.001
"""


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["extend", "cube"])
def test_each_key_of_learning_changes_the_weights_or_is_refused(kind):
    changed = {word.partition("=")[0].removesuffix(".a") for word in OTHER_VALUES.split()}
    assert changed >= {key for key in api.TrainSettings.plain() if key.startswith(("td.", "optim."))}
    Path("starts.txt").write_text("27YBACAIAAAAAA")
    words = (*RUN, "games=12", "td.games_per_round=4", "optim.name=adam")
    if kind == "extend":
        words = (f"extend={train(*words).folder}", "threads=1", "device=cpu")
    else:
        words = (*words[1:], "algorithm=cube", "init=novice")
    plain, taken = weights_in(train(*words).folder), {}
    for word in OTHER_VALUES.split():
        with suppress(InputError):
            taken[word] = weights_in(train(*words, word).folder)
    assert len(taken) > len(changed) / 2
    assert [word for word in taken if taken[word] == plain] == []
