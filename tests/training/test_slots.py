"""Self-play in slots, on the device and on the host."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode

from rlgames import api
from rlgames.games import load_game
from rlgames.games.backgammon import GAME
from rlgames.models.backend import Backend
from rlgames.models.checkpoint import load_network
from rlgames.models.evaluator import NotFiniteError, Pruning
from rlgames.models.network import ValueNetwork
from rlgames.models.settings import ModelSettings
from rlgames.players.loaded import LoadedPlayers
from rlgames.search.luck import luck_for_training
from rlgames.settings import merged
from rlgames.training.algorithm_runner import AlgorithmRunner
from rlgames.training.preparation import prepare
from rlgames.training.pruner_batch import PrunerBatch
from rlgames.training.samples import as_arrays, joined
from rlgames.training.selfplay.collecting import collect_in_slots
from rlgames.training.selfplay.device_mover import DeviceMover
from rlgames.training.selfplay.games import Round, SelfPlay
from rlgames.training.selfplay.mover import Games
from rlgames.training.selfplay.slot_play import SlotPlay
from rlgames.training.selfplay.slots import Slots
from tests.support import (
    DATA,
    DEVICES,
    ROOT,
    RULES,
    TINY,
    equity,
    fail_write,
    played_positions,
    result_of,
    self_play,
    weights_in,
)

PLACES = ["host", *DEVICES]
IN_SLOTS = (*TINY, "td.games_at_once=30", "eval.opponents=[]")


def rounds_in_slots(place, network, slots, rounds, lam=0.7, luck=False, **knobs):
    """The samples and the `Round` of each range of games, all with the same weights."""
    backend = Backend() if place == "host" else Backend(place, "torch")
    play = SelfPlay(LoadedPlayers(network.game, backend), 5, is_on_device=place != "host", has_slots=True, **knobs)
    evaluator, played = backend.freeze(network), []
    for numbers in rounds:
        games = Round(play, numbers, 0.0, lam, 0.0, "test", slots, is_last=numbers is rounds[-1])
        with torch.no_grad():
            played.append((as_arrays(collect_in_slots(evaluator, games, luck, 2)), games))
        slots = games.slots
    return played


def require_same_samples(samples, expected):
    """In any order. The same board can come up in several games."""
    tables = [np.column_stack(each) for each in ((samples["afterstates"], samples["targets"]), expected[:2])]
    ours, theirs = (table[np.lexsort([equity(table[:, 28:]), *table[:, :28].T])] for table in tables)
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def without_ties(monkeypatch, turns=24):
    """Late in a game moves are worth the same, and rounding picks among them."""
    monkeypatch.setitem(vars(GAME), "max_turns", turns)


@pytest.mark.slow
@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("luck", [False, True])
@pytest.mark.parametrize("starts", [None, played_positions()[0][40:80]])
def test_slots_that_are_refilled_give_the_samples_of_whole_games(monkeypatch, place, luck, starts):
    without_ties(monkeypatch, 16)
    network = load_network("novice")
    ((samples, games),) = rounds_in_slots(place, network, Slots(4, {}), [range(3, 13)], luck=luck, starts=starts)
    expected = self_play(Backend().freeze(network), 5, range(3, 13), 0.7, luck, starts=starts)
    require_same_samples(samples, expected)
    assert games.cut_off == expected.cut_off == 10
    assert len(games.slots.unfinished["dice"]) == 0


@pytest.mark.parametrize("variant", ["backgammon", "hypergammon"])
def test_games_that_end_give_the_samples_of_whole_games(variant):
    game = load_game(variant)
    network = load_network("best") if game is GAME else ValueNetwork(ModelSettings(hidden=[8]), 3, game)
    ((samples, games),) = rounds_in_slots("host", network, Slots(7, {}), [range(30)])
    require_same_samples(samples, self_play(Backend().freeze(network), 5, range(30), 0.7))
    assert games.cut_off == 0


@pytest.mark.parametrize("device", DEVICES)
def test_games_end_on_the_device_with_their_exact_result(device):
    ((samples, games),) = rounds_in_slots(device, load_network("novice"), Slots(16, {}), [range(40)], lam=1.0)
    assert games.cut_off == 0
    assert 40 * 40 < len(samples["targets"]) < 40 * 90
    assert set(samples["targets"].ravel()) == {0, 1}


@pytest.mark.parametrize("place", PLACES)
def test_games_go_on_across_rounds_and_lose_no_turn(monkeypatch, place):
    without_ties(monkeypatch)
    network, rounds = load_network("novice"), [range(first, first + 4) for first in range(0, 28, 4)]
    played = rounds_in_slots(place, network, Slots(10, {}), rounds, lam=0.0)
    assert [0 < len(games.slots.unfinished["dice"]) <= 10 for _, games in played] == [True] * 6 + [False]
    expected = self_play(Backend().freeze(network), 5, range(28), 0.0)
    require_same_samples(joined([samples for samples, _ in played]), expected)
    assert sum(games.cut_off for _, games in played) == 28


def test_a_return_ends_on_the_networks_value_where_its_round_does():
    network = load_network("novice")
    (samples, _), _ = rounds_in_slots("host", network, Slots(3, {}), [range(3), range(3, 6)], lam=1.0)
    last = self_play(Backend().freeze(network), 5, range(1), 0.0).targets[2]  # the first round has four turns
    np.testing.assert_allclose(samples["targets"][::3], [last, last[::-1], last], atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("luck", [False, True])
def test_turns_with_too_few_rows_are_played_again(monkeypatch, luck):
    without_ties(monkeypatch, 12)
    network = load_network("best")
    (tight, games), (roomy, _) = (
        rounds_in_slots("cpu", network, Slots(3, {}, rows), [range(6)], luck=luck)[0] for rows in (0.1, 500.0)
    )
    require_same_samples(tight, list(roomy.values()))
    assert 10 < games.slots.rows_per_roll < 300


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("luck", [False, True])
def test_the_pruner_and_luck_on_a_device_agree_with_the_fused_evaluator(monkeypatch, device, luck):
    monkeypatch.setattr("rlgames.training.selfplay.device_mover.CAREFUL", narrow := Pruning(2, 1e9))
    network, positions = load_network("best"), played_positions()[0][::6]
    positions = positions[positions[:, 0] < 11]  # with more off, the fused evaluator does not prune
    dice, turns = np.arange(len(positions)), np.ones(len(positions), np.int64)
    mover = DeviceMover(network.frozen(device), luck, 200.0)
    with torch.no_grad():
        moved = mover.move(Games(*(torch.tensor(each, device=device) for each in (positions, dice, turns, turns > 0))))
    assert mover.had_enough_rows()
    fused, rolls = Backend().freeze(network), RULES.chances(dice, 1)
    pruned, whole = (equity(each.best(positions, rolls).outcomes) for each in (fused.pruned(narrow), fused))
    assert (whole - pruned).max() > 1e-3
    np.testing.assert_allclose(equity(moved.outcomes.cpu().numpy()), pruned, atol=1e-4)
    expected = luck_for_training(fused, positions, rolls) * luck
    assert np.quantile(np.abs(moved.luck.cpu().numpy() - expected), 0.99) < 1e-4  # but for the pruner's near ties


@pytest.mark.parametrize("device", DEVICES)
def test_the_pruners_lesson_on_a_device_has_the_loss_of_the_same_moves_on_the_host(device):
    network = load_network("best").to(device)
    after = torch.tensor(played_positions()[0], device=device)
    lesson = PrunerBatch.on_device(after, network, np.random.default_rng(0))
    are_moves = lesson.owners < lesson.rolls
    assert 0 < are_moves.sum() < len(are_moves)
    expected = equity(Backend().freeze(load_network("best")).outcomes(lesson.after[are_moves].cpu().numpy()))
    np.testing.assert_allclose(lesson.equities[are_moves].cpu(), expected, atol=1e-4)
    only_moves = PrunerBatch(*(column[are_moves] for column in lesson[:3]), lesson.rolls)
    assert lesson.loss(network).item() == pytest.approx(only_moves.loss(network).item(), rel=1e-5)


@pytest.mark.parametrize("pruner", [0, 8])
def test_weights_that_are_not_numbers_stop_the_round(pruner):
    network = ValueNetwork(ModelSettings(hidden=[8], pruner=pruner))
    for weights in network.parameters():
        weights.data[0] = torch.nan
    with pytest.raises(NotFiniteError):
        rounds_in_slots("cpu", network, Slots(3, {}), [range(3)], luck=True)


class Waits(TorchDispatchMode):
    """Counts the calls that would make a host wait for its device. `tolist` and `numpy` do not pass through here."""

    def __init__(self, monkeypatch):
        super().__init__()
        self.count = Counter()
        for name in ("tolist", "numpy"):
            monkeypatch.setattr(torch.Tensor, name, self._counted(name, getattr(torch.Tensor, name)))

    def _counted(self, name, method):
        return lambda tensor: self.count.update([name]) or method(tensor)

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        is_masked = function is torch.ops.aten.index.Tensor and any(
            i is not None and i.dtype == torch.bool for i in args[1]
        )
        depends = {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output} & set(function.tags)
        if is_masked or (depends and function is not torch.ops.aten.index.Tensor):
            self.count[str(function)] += 1
        return function(*args, **(kwargs or {}))


@pytest.mark.slow
@pytest.mark.parametrize("recipe", [{}, {"td.luck": True, "model.pruner": 8}])
def test_the_host_waits_a_few_times_a_round(monkeypatch, recipe):
    words = {"td.games_at_once": 32, "evaluator": "torch", "device": "cpu", "optim.batch_size": 64, **recipe}
    settings = api.TrainSettings.from_dict(merged({"eval": {"opponents": []}}, words))
    play, network = prepare(settings), load_network("best" if recipe else "novice")
    runner, slots = AlgorithmRunner(settings, play.loaded, network), Slots(32, {}, 80.0)
    moves = Counter()
    monkeypatch.setattr(DeviceMover, "move", lambda *args, move=DeviceMover.move: moves.update("m") or move(*args))
    with Waits(monkeypatch) as waits:
        for first in range(0, 96, 16):
            games = Round(play, range(first, first + 16), 0.0, 0.7, 1e-6, "test", slots)
            collected = runner.collect(runner.freeze(), games)
            runner.learn(collected.samples, games)
            slots = collected.slots
    assert isinstance(collected.samples["targets"], torch.Tensor)
    assert 6 < waits.count.total() <= 6 * 8 < moves["m"] / 2, waits.count


@pytest.mark.parametrize("luck", [False, True])
@pytest.mark.parametrize("pruner", [0, 8])
def test_a_turn_and_the_pruners_lesson_mix_no_devices_and_read_no_value(luck, pruner):
    """Fake tensors hold no data, and refuse both."""
    network = ValueNetwork(ModelSettings(hidden=[8], pruner=pruner)).to("meta")
    mover = DeviceMover(network, luck, 30.0)
    with FakeTensorMode(allow_non_fake_inputs=True):
        play = SlotPlay(mover, SelfPlay(LoadedPlayers(GAME, Backend()), 0).deal(range(9)), 100)
        games, _ = play._games_in(Slots(5, {}))
        games, turn = play._after_turn(play._refilled(games, torch.zeros((), dtype=torch.long, device="meta"))[0])
        assert {each.device.type for each in (*games, *turn)} == {"meta"}
        if pruner:
            assert PrunerBatch.on_device(games.positions, network, np.random.default_rng(0)).loss(network).is_meta


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        ("evaluator=fused",),
        ("evaluator=torch",),
        (
            "evaluator=torch",
            "td.luck=true",
            "model.pruner=8",
            "td.games_at_once=6",
            "td.games_per_round=4",
            "games=20",
            "checkpoint_every=4",
        ),
        ("evaluator=torch", "td.replay=2", f"td.starts={DATA / 'move_quality.jsonl'}"),
    ],
)
def test_a_run_in_slots_resumes_exactly(rlgames, monkeypatch, words):
    monkeypatch.setitem(vars(GAME), "max_turns", 40)
    run = ("train", *IN_SLOTS, "games=100", "checkpoint_every=20", *words)
    assert rlgames(*run, "out=whole").status == 0
    fail_write(monkeypatch, 9)
    assert (rlgames(*run, "out=broken").status, rlgames("train", "resume=broken").status) == (1, 0)
    assert weights_in("whole") == weights_in("broken")
    assert 0 < result_of("whole")["cut_off"] == result_of("broken")["cut_off"]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("starts_on_device", [True, False])
def test_a_run_moves_between_the_device_and_the_host_and_plays_each_game_once(
    rlgames, monkeypatch, device, starts_on_device
):
    monkeypatch.setitem(vars(GAME), "max_turns", 14)
    places = [(f"device={device}", "evaluator=torch"), ("device=cpu", "evaluator=fused")][
        :: 1 if starts_on_device else -1
    ]
    fail_write(monkeypatch, 9)
    assert rlgames("train", *IN_SLOTS, "games=100", "checkpoint_every=20", *places[0], "out=run").status == 1
    status, shown, _ = rlgames("train", "resume=run", *places[1])
    assert (status, "resumed at 40" in shown, "stays on the device" in shown) == (0, True, not starts_on_device)
    assert result_of("run")["cut_off"] == result_of("run")["games"] == 100
    assert result_of("run")["self_play"] == ("host" if starts_on_device else "device")


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
def test_it_learns_on_the_device(rlgames, device):
    sizes = ("td.games_at_once=200", "td.games_per_round=50", "optim.batch_size=512", "eval.games=400")
    words = ("game=hypergammon", "games=2000", "model.hidden=[32]", "eval.opponents=[random]", "evaluator=torch")
    assert rlgames("train", *words, *sizes, f"device={device}", "out=run").status == 0
    first, *_, last = result_of("run")["matches"]
    assert last["ppg"]["low"] > max(first["ppg"]["high"], 0.3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "note"),
    [
        (("evaluator=torch",), "Self-play stays on the device, with 30 games at once."),
        ((), "Self-play runs 30 games at once"),
        (("evaluator=torch", "td.games_at_once=null"), "host loop, since td.games_at_once is null"),
        (("evaluator=torch", "td.games_at_once=null", "td.epsilon=0.1"), "host loop, since td.epsilon needs it"),
        (
            ("evaluator=torch", "game=connect_four", "td.epsilon=0", "td.temperature=0", "td.random_turns=0"),
            "host loop, since connect_four has no moves in torch",
        ),
        (("evaluator=torch", "algorithm=mine.py:Halved"), "stays on the device"),
        (
            ("evaluator=torch", "model.encoding=mine.py:counts", "model.hidden=[128,64,64]", "model.body=mine.py:body"),
            "stays on the device",
        ),
        (("evaluator=torch", "model.encoding=mine.py:counts", "td.luck=true"), "stays on the device"),
    ],
)
def test_a_run_says_which_path_it_takes(rlgames, words, note):
    Path("mine.py").write_text(MINE)
    status, shown, error = rlgames("train", *IN_SLOTS, "games=24", *words)
    assert (status, error, note in shown) == (0, "", True), shown


MINE = """
import rlgames
from torch import nn

def counts(boards):
    assert (boards.clamp(min=0).sum(dim=1) == 15).all() and (boards.clamp(max=0).sum(dim=1) == -15).all()
    return boards.float() / 4

def body(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 8), nn.LayerNorm(8), nn.Linear(8, outputs))

class Halved(rlgames.Td):
    def loss(self, batch):
        return super().loss(batch) / 2

class Targets(rlgames.Td):
    def targets(self, actor, played, games):
        return played.outcomes
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("word", "cause"),
    [
        ("td.epsilon=0.1", "td.epsilon"),
        ("td.opponent=pubeval", "td.opponent"),
        ("td.target=one_roll", "td.target=one_roll"),
        ("algorithm=mine.py:Targets", "the method targets of mine.py:Targets"),
        (f"algorithm={ROOT}/examples/q_learning.py:QLearning", "QLearning"),
    ],
)
def test_what_needs_whole_games_is_refused_in_slots(rlgames, word, cause):
    Path("mine.py").write_text(MINE)
    status, _, error = rlgames("train", *IN_SLOTS, "games=24", word, "out=run")
    assert (status, f"{cause} needs whole games" in error, Path("run").exists()) == (2, True, False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "words", "key"),
    [
        ("forward", (), "td.games_at_once"),
        ("estimates_and_policy", ("td.games_at_once=null",), "td.games_per_round"),
        ("loss", (), "optim.batch_size"),
        ("loss", ("algorithm=mine.py:Halved",), "optim.batch_size"),
        ("estimates_and_policy", ("eval.opponents=[pubeval]",), "`threads`"),
    ],
)
@pytest.mark.parametrize("error", [torch.OutOfMemoryError("CUDA out of memory"), None])
def test_running_out_of_memory_names_the_key_to_lower(rlgames, monkeypatch, method, words, key, error):
    """Without an error to raise, the CPU's allocator is asked for a petabyte."""
    Path("mine.py").write_text(MINE)
    usual, has_started = (
        getattr(ValueNetwork, method),
        Path("run" if "threads" in key else "run/state.safetensors").exists,
    )

    def greedy(*args):
        if has_started() and error:
            raise error
        return torch.empty(2**48) if has_started() else usual(*args)

    monkeypatch.setattr(ValueNetwork, method, greedy)
    status, _, message = rlgames("train", *IN_SLOTS, "games=24", "evaluator=torch", *words, "out=run")
    assert (status, "ran out of memory" in message, key in message, message.count("\n")) == (1, True, True, 1), message
