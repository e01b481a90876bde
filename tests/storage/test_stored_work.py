"""What a run stores is what it used, and a change to it is noticed."""

import shutil
from pathlib import Path

import pytest
import torch
import yaml

from rlgames import api
from rlgames.errors import InputError
from rlgames.models.backend import Backend
from rlgames.models.checkpoint import digest_of, find_checkpoint, load_network
from rlgames.players.loaded import LoadedPlayers
from rlgames.training.learner import Learner
from rlgames.training.state import RunState
from tests.support import ROOT, TINY, full_disk, refused, result_of, succeeds, train

SMALL = (*TINY[1:], "games=8", "td.games_per_round=2", "checkpoint_every=2", "eval.games=2", "threads=1")
CODE = """
import torch
from torch import nn


def counts(boards):
    return boards / 3


def first(decision):
    return decision.moves[0]


def with_buffers(inputs, outputs):
    body = nn.Linear(inputs, outputs)
    for name in ("bfloat16", "float16", "float64", "bool", "int16", "complex64"):
        body.register_buffer(f"of_{name}", torch.rand(2, 3).mul(9).to(getattr(torch, name)).T)
    body.register_buffer("scalar", torch.tensor(1.5))
    body.register_buffer("empty", torch.zeros(0))
    body.register_buffer("shared", body.of_float64)
    return body


def with_a_sparse_buffer(inputs, outputs):
    body = nn.Linear(inputs, outputs)
    body.register_buffer("links", torch.eye(3).to_sparse())
    return body


class WithExtraState(nn.Linear):
    def get_extra_state(self):
        return {"calls": 3}

    def set_extra_state(self, state):
        pass


class WithAGrowingBuffer(nn.Linear):
    def __init__(self, inputs, outputs):
        super().__init__(inputs, outputs)
        self.register_buffer("seen", torch.zeros(0))

    def forward(self, inputs):
        if self.training:
            self.seen = torch.cat([self.seen, inputs.mean()[None]])
        return super().forward(inputs)


class WithAnObject(torch.optim.SGD):
    def step(self, closure=None):
        self.param_groups[0]["seen"] = object()
        super().step()
"""


@pytest.fixture(autouse=True)
def _mine(_in_a_scratch_folder):
    Path("mine.py").write_text(CODE)


def digest(name, *trust):
    return digest_of(load_network(name, trust))


@pytest.mark.parametrize("name", ["state.safetensors", "checkpoint"])
@pytest.mark.parametrize("change", ["a weight", "a record"])
def test_changed_bytes_are_refused(rlgames, name, change):
    shutil.copytree(ROOT / "tests/stored/format_2_folders/finished", "run")
    path = find_checkpoint("run") if name == "checkpoint" else Path("run", name)
    content = path.read_bytes()
    if change == "a weight":
        path.write_bytes(content[:-4] + bytes([content[-4] ^ 1]) + content[-3:])
    else:
        path.write_bytes(content.replace(rb"\"games\": 400, \"cpu", rb"\"games\": 200, \"cpu"))
    words = ("evaluate", "player.checkpoint=run", "games=2") if name == "checkpoint" else ("train", "resume=run")
    message = refused(rlgames(*words))
    assert f"{path.name} is damaged" in message
    assert "checksum" in message


@pytest.mark.slow
@pytest.mark.parametrize(
    "word",
    [
        "optim.name=pytorch_optimizer.AdaFactor",
        "optim.name=pytorch_optimizer.ScheduleFreeAdamW",
        "optim.name=pytorch_optimizer.SPlus",
        "model.body=mine.py:with_buffers",
    ],
)
def test_unusual_state_is_saved_and_resumes_exactly(rlgames, word):
    code = word.partition("=")[2]
    train(*SMALL, word, "out=whole")
    with full_disk("state.safetensors", games=6), pytest.raises(OSError, match="No space"):
        train(*SMALL, word, "out=broken")
    assert "resumed at 4 games" in succeeds(rlgames("train", "resume=broken", f"trust={code}"))
    assert digest("broken", code) == digest("whole", code)


@pytest.mark.parametrize(
    "word",
    [
        "model.body=mine.py:with_a_sparse_buffer",
        "model.body=mine.py:WithExtraState",
        "model.body=mine.py:WithAGrowingBuffer",
        "optim.name=mine.py:WithAnObject",
    ],
)
def test_state_that_cannot_be_saved_is_refused_before_the_first_game(rlgames, word):
    assert f"{word.partition('=')[2]} keeps state that cannot be saved" in refused(
        rlgames("train", *SMALL, word, "out=run")
    )
    assert not Path("run").exists()


def test_a_schedule_free_optimiser_is_judged_and_saved_on_its_averaged_weights(monkeypatch):
    modes, freeze = [], Backend.freeze

    def watched(backend, network):
        modes.extend(each.param_groups[0]["train_mode"] for each in stepped[-1:])
        return freeze(backend, network)

    stepped, descend = [], Learner.descend
    monkeypatch.setattr(
        Learner, "descend", lambda learner, *more: (stepped.append(learner.optimiser), descend(learner, *more))[1]
    )
    monkeypatch.setattr(Backend, "freeze", watched)
    name = "pytorch_optimizer.ScheduleFreeAdamW"
    train(*SMALL, f"optim.name={name}", "out=run")
    assert modes
    assert not any(modes)
    settings = api.TrainSettings.from_dict(yaml.safe_load(Path("run/config.yaml").read_text()))
    runner = RunState.open(Path("run"), settings, LoadedPlayers.prepare("backgammon", [])).runner
    runner.learner.optimiser.eval()
    assert digest_of(runner.network) == digest("run")
    runner.learner.optimiser.train()
    assert digest_of(runner.network) != digest("run")


@pytest.mark.slow
@pytest.mark.parametrize("release", ["this", "first"])
def test_a_played_opponent_cannot_change_under_its_label(rlgames, release):
    if release == "first":
        shutil.copytree(ROOT / "tests/stored/format_1_folders/finished", "run")
    else:
        train(*SMALL, "model.hidden=8", "out=run")
    before = Path("run/config.yaml").read_text(), result_of("run")
    for also in ((), ("eval.opponents=[]",)):
        assert "name is pubeval, not random" in refused(
            rlgames("train", "resume=run", "eval.players.pubeval.name=random", *also)
        )
    assert (Path("run/config.yaml").read_text(), result_of("run")) == before

    succeeds(rlgames("train", "resume=run", "eval.opponents=[random]", "eval.players.mcts.simulations=9"))
    assert result_of("run")["opponents"] == {"pubeval": {"name": "pubeval"}, "random": {"name": "random"}}
    assert (
        api.report(api.ReportSettings(folders=["run"]), quiet=True).table["ppg"][0]
        == (before[1]["evaluations"]["pubeval"]["ppg"]["mean"])
    )


def test_an_opponents_weights_may_move_but_not_change(rlgames):
    shutil.copy(find_checkpoint("novice"), "rival")
    words = ("model.hidden=8", "eval.opponents=[novice]", "eval.players.novice={name: network, checkpoint: rival}")
    train(*SMALL, *words, "out=run")
    shutil.copy(find_checkpoint("best"), "rival")
    assert f"weights is {digest('novice')}, not {digest('best')}" in refused(rlgames("train", "resume=run"))
    succeeds(rlgames("train", "resume=run", "eval.players.novice.checkpoint=novice"))


def test_a_model_whose_values_an_edit_has_changed_is_refused(rlgames):
    train(*SMALL, "model.encoding=mine.py:counts", "out=run")
    Path("mine.py").write_text(CODE.replace("boards / 3", "boards / 2"))
    assert "mine.py:counts has been edited, and now gives other values" in refused(
        rlgames("train", "resume=run", "trust=mine.py:counts")
    )
    with pytest.raises(InputError, match="has been edited"):
        load_network("run", ["mine.py:counts"])


def test_a_harmless_edit_is_told_and_recorded(rlgames):
    opponent = ("eval.players.mine.name=mine.py:first", "eval.opponents=[mine]", "eval.games=2")
    train(*SMALL, "model.encoding=mine.py:counts", *opponent, "out=run")
    again, first = ("train", "resume=run", "trust=[mine.py:counts,mine.py:first]"), result_of("run")["code"]
    assert "edited" not in succeeds(rlgames(*again))
    Path("mine.py").write_text(CODE + "# a remark\n")
    assert "mine.py:counts or mine.py:first has been edited" in succeeds(rlgames(*again))
    assert result_of("run")["code"].startswith(f"{first}+")


def test_an_edit_while_a_run_goes_on_does_not_reach_it(monkeypatch):
    save = RunState.save

    def save_and_edit(state, folder, settings):
        if state.progress.games:
            Path("mine.py").write_text("half a line (")
        return save(state, folder, settings)

    monkeypatch.setattr(RunState, "save", save_and_edit)
    train(*SMALL, "model.encoding=mine.py:counts", "out=run")
    Path("mine.py").write_text(CODE)
    assert torch.isfinite(load_network("run", ["mine.py:counts"]).body.layers[0].weight).all()
