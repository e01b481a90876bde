"""Self-play in slots, on the device and on the host."""

from pathlib import Path

import numpy as np
import pytest
import torch

from rlgames.games import load_game
from rlgames.games.backgammon import GAME
from rlgames.models.backend import Backend
from rlgames.models.checkpoint import load_network
from rlgames.models.evaluator import NotFiniteError
from rlgames.models.network import ValueNetwork
from rlgames.models.settings import ModelSettings
from rlgames.players.loaded import LoadedPlayers
from rlgames.search.trained import FrozenNetwork
from rlgames.training.algorithms.rivals import Rivals
from rlgames.training.samples import as_arrays, joined
from rlgames.training.selfplay.rounds import RoundPlan
from rlgames.training.selfplay.slots import DeviceSelfPlay, SlotSelfPlay
from tests.support import (
    DATA,
    DEVICES,
    ROOT,
    TINY,
    equity,
    fails,
    full_disk,
    games_of,
    played_positions,
    refused,
    result_of,
    self_play,
    succeeds,
    weights_in,
)

PLACES = ["host", *DEVICES]
IN_SLOTS = (*TINY, "td.games_at_once=30", "eval.opponents=[]")


def in_slots(place, network, slots, **knobs):
    """The self-play, and the actor."""
    kind, backend = (SlotSelfPlay, Backend()) if place == "host" else (DeviceSelfPlay, Backend(place, "torch"))
    return kind(LoadedPlayers(network.game, backend), 5, slots=slots, **knobs), FrozenNetwork(backend.freeze(network))


@torch.no_grad()
def rounds_in_slots(place, network, slots, rounds, lam=0.7, **knobs):
    """The samples and all else that was collected, for each range of games, all with the same weights."""
    (play, actor), played, unfinished = in_slots(place, network, slots, **knobs), [], {}
    for numbers in rounds:
        collected = play.collect(None, actor, RoundPlan(numbers, 0.0, lam, 0.0, numbers is rounds[-1], unfinished))
        played.append((as_arrays(collected.samples), collected))
        unfinished = collected.unfinished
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
    ((samples, games),) = rounds_in_slots(place, network, 4, [range(3, 13)], luck=luck, starts=starts)
    expected = self_play(Backend().freeze(network), 5, range(3, 13), 0.7, luck, starts=starts)
    require_same_samples(samples, expected)
    assert games.cut_off == expected.cut_off == 10
    assert len(games.unfinished["dice"]) == 0


@pytest.mark.parametrize("variant", ["backgammon", "hypergammon"])
def test_games_that_end_give_the_samples_of_whole_games(variant):
    game = load_game(variant)
    network = load_network("best") if game is GAME else ValueNetwork(ModelSettings(hidden=[8]), 3, game)
    ((samples, games),) = rounds_in_slots("host", network, 7, [range(30)])
    require_same_samples(samples, self_play(Backend().freeze(network), 5, range(30), 0.7))
    assert games.cut_off == 0


@pytest.mark.parametrize("device", DEVICES)
def test_games_end_on_the_device_with_their_exact_result(device):
    ((samples, games),) = rounds_in_slots(device, load_network("novice"), 16, [range(40)], lam=1.0)
    assert games.cut_off == 0
    assert 40 * 40 < len(samples["targets"]) < 40 * 90
    assert set(samples["targets"].ravel()) == {0, 1}


@pytest.mark.parametrize("place", PLACES)
def test_games_go_on_across_rounds_and_lose_no_turn(monkeypatch, place):
    without_ties(monkeypatch)
    network, rounds = load_network("novice"), [range(first, first + 4) for first in range(0, 28, 4)]
    played = rounds_in_slots(place, network, 10, rounds, lam=0.0)
    assert [0 < len(games.unfinished["dice"]) <= 10 for _, games in played] == [True] * 6 + [False]
    expected = self_play(Backend().freeze(network), 5, range(28), 0.0)
    require_same_samples(joined([samples for samples, _ in played]), expected)
    assert sum(games.cut_off for _, games in played) == 28


def test_a_return_ends_on_the_networks_value_where_its_round_does():
    network = load_network("novice")
    (samples, _), _ = rounds_in_slots("host", network, 3, [range(3), range(3, 6)], lam=1.0)
    last = self_play(Backend().freeze(network), 5, range(1), 0.0).targets[2]  # the first round has four turns
    np.testing.assert_allclose(samples["targets"][::3], [last, last[::-1], last], atol=1e-6)


@torch.no_grad()
def test_a_part_of_a_round_that_begins_no_game_plays_on_those_that_it_has():
    play, actor = in_slots("host", load_network("novice"), 6)
    first = play.equal_parts(RoundPlan(range(2), 0.0, 0.7, 0.0), 3)
    assert [list(part.numbers) for part in first] == [[0], [1]]
    unfinished = joined([play.collect(None, actor, part).unfinished for part in first])
    second = play.equal_parts(RoundPlan(range(2, 3), 0.0, 0.7, 0.0, unfinished=unfinished), 3)
    assert [len(part.numbers) for part in second] == [0, 0, 1]
    assert all(len(play.collect(None, actor, part).samples["targets"]) for part in second)


@pytest.mark.parametrize("place", PLACES)
def test_rivals_in_slots_are_those_of_whole_games(monkeypatch, place):
    """The two draw their rivals from other random numbers, so their gaps are compared where they drew the same."""
    without_ties(monkeypatch, 14)
    network, rounds = load_network("best"), [range(first, first + 4) for first in range(0, 16, 4)]
    ours = joined([samples for samples, _ in rounds_in_slots(place, network, 7, rounds, 0.0, luck=True, rivals=True)])
    whole = Rivals().collect(FrozenNetwork(Backend().freeze(network)), games_of(GAME, 5, range(16)))
    ours, whole = (
        {name: column[np.lexsort([equity(each["targets"]), *each["afterstates"].T])] for name, column in each.items()}
        for each in (ours, whole)
    )
    np.testing.assert_array_equal(ours["afterstates"], whole["afterstates"])
    np.testing.assert_array_equal(ours["has_rival"], whole["has_rival"])
    np.testing.assert_allclose(ours["targets"], whole["targets"], atol=2e-4)
    are_same = (ours["rival_afterstates"] == whole["rival_afterstates"]).all(axis=1) & ours["has_rival"]
    assert 0.4 < are_same.sum() / ours["has_rival"].sum() < 0.9
    np.testing.assert_allclose(ours["rival_targets"][are_same], whole["rival_targets"][are_same], atol=2e-4)


@pytest.mark.parametrize("pruner", [0, 8])
def test_weights_that_are_not_numbers_stop_the_round(pruner):
    network = ValueNetwork(ModelSettings(hidden=[8], pruner=pruner))
    for weights in network.parameters():
        weights.data[0] = torch.nan
    with pytest.raises(NotFiniteError):
        rounds_in_slots("cpu", network, 3, [range(3)], luck=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        ("evaluator=fused",),
        ("evaluator=torch",),
        (
            "evaluator=torch",
            "td.luck=true",
            "td.rivals=60",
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
    succeeds(rlgames(*run, "out=whole"))
    with full_disk("state.safetensors", games=12 if "games=20" in words else 60):
        fails(rlgames(*run, "out=broken"))
    succeeds(rlgames("train", "resume=broken"))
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
    with full_disk("state.safetensors", games=60):
        fails(rlgames("train", *IN_SLOTS, "games=100", "checkpoint_every=20", *places[0], "out=run"))
    shown = succeeds(rlgames("train", "resume=run", *places[1]))
    assert "resumed at 40" in shown
    assert ("stays on the device" in shown) != starts_on_device
    assert result_of("run")["cut_off"] == result_of("run")["games"] == 100
    assert result_of("run")["self_play"] == ("host" if starts_on_device else "device")


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
def test_it_learns_on_the_device(rlgames, device):
    sizes = ("td.games_at_once=200", "td.games_per_round=50", "optim.batch_size=512", "eval.games=400")
    words = ("game=hypergammon", "games=2000", "model.hidden=[32]", "eval.opponents=[random]", "evaluator=torch")
    succeeds(rlgames("train", *words, *sizes, f"device={device}", "out=run"))
    first, *_, last = result_of("run")["matches"]
    assert last["ppg"]["low"] > max(first["ppg"]["high"], 0.3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "note"),
    [
        (("evaluator=torch",), "Self-play stays on the device, with 30 games at once."),
        ((), "Self-play runs 30 games at once"),
        (("evaluator=torch", "td.games_at_once=null"), "host loop, since td.games_at_once is null"),
        (
            ("evaluator=torch", "td.games_at_once=null", "td.epsilon=0.1"),
            "host loop, since td.epsilon needs whole games",
        ),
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
    assert note in succeeds(rlgames("train", *IN_SLOTS, "games=24", *words))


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
    assert f"{cause} needs whole games" in refused(rlgames("train", *IN_SLOTS, "games=24", word, "out=run"))
    assert not Path("run").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "words", "key"),
    [
        ("estimates", (), "td.games_at_once"),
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
    (line,) = fails(rlgames("train", *IN_SLOTS, "games=24", "evaluator=torch", *words, "out=run")).splitlines()
    assert "ran out of memory" in line
    assert key in line
