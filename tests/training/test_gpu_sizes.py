"""The sizes that a GPU picks. The CPU stands in for the card."""

from pathlib import Path

import pytest
import yaml

from rlgames.models.backend import Backend
from rlgames.training.gpu_sizes import gpu_notices, gpu_sizes
from rlgames.training.settings import TrainSettings
from tests.support import ROOT, result_of

FULL = {"td.games_per_round": 2048, "td.games_at_once": 16_384, "optim.batch_size": 12_288, "optim.lr": 0.007}
SHORT = ("game=hypergammon_1", "td.epsilon=0", "games=30", "model.hidden=[8]", "eval.opponents=[]", "evaluator=torch")


@pytest.fixture
def _on_a_card(monkeypatch):
    monkeypatch.setattr(Backend, "kind", "cuda")


@pytest.mark.parametrize(
    ("given", "picked"),
    [
        ({}, FULL),
        ({"games": 10**8}, FULL),
        ({"minutes": 5}, FULL),
        ({"games": 20_000}, {"td.games_at_once": 544}),
        ({"games": 30}, {"td.games_at_once": 100}),
        ({"td": {"luck": True}}, FULL | {"td.games_at_once": 4096}),
        ({"td": {"games_at_once": 8192}}, {key: FULL[key] for key in FULL if key != "td.games_at_once"}),
        ({"td": {"games_at_once": 500}}, {"td.games_per_round": 500}),
        ({"td": {"games_at_once": 50}}, {}),
        ({"td": {"games_at_once": None}}, {}),
        ({"td": {"games_per_round": 50}}, {"td.games_at_once": 400}),
        ({"optim": {"lr": 0.002}}, {key: FULL[key] for key in FULL if key != "optim.lr"}),
        ({"optim": {"batch_size": 3072}}, {key: FULL[key] for key in FULL if key.startswith("td.")}),
        ({"optim": {"name": "adam"}}, {key: FULL[key] for key in FULL if key.startswith("td.")}),
    ],
)
def test_the_sizes_follow_the_budget_and_leave_given_keys_alone(given, picked):
    assert gpu_sizes(TrainSettings(**given)) == picked


def test_a_presets_small_rounds_get_a_pointer_to_larger_ones():
    champion = yaml.safe_load((ROOT / "configs/experiment/champion.yaml").read_bytes())
    assert "champion_gpu" in gpu_notices(TrainSettings.from_dict(champion))[-1]


@pytest.mark.slow
@pytest.mark.usefixtures("_on_a_card")
def test_a_run_says_and_stores_what_was_picked_and_its_sweep_can_be_given_again(rlgames):
    status, shown, _ = rlgames("train", "-m", "seed=0", *SHORT, "out=sweep")
    assert (status, "For the GPU, this run takes td.games_at_once=300." in shown) == (0, True)
    (folder,) = Path().glob("sweep/0*")
    assert yaml.safe_load((folder / "config.yaml").read_bytes())["td"]["games_at_once"] == 300
    assert result_of(folder)["self_play"] == "device"
    status, shown, _ = rlgames("train", "-m", "seed=0,1", *SHORT, "out=sweep")
    assert (status, shown.count("For the GPU")) == (0, 1)


@pytest.mark.usefixtures("_on_a_card")
def test_a_run_that_needs_whole_games_keeps_its_sizes(rlgames):
    status, shown, _ = rlgames("train", *SHORT, "td.epsilon=0.1")
    assert (status, "For the GPU" in shown, "host loop, since td.epsilon" in shown) == (0, False, True)
