"""The evaluator that stays on a device, held to the fused one. Its kernels are compiled for real GPUs."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from rlgames.compiled.on_tensors import has_gpu_compiler
from rlgames.errors import RunError
from rlgames.games.backgammon import GAME, tensor_moves
from rlgames.games.backgammon.dice import roll_of
from rlgames.games.options import Options
from rlgames.models.backend import Backend
from rlgames.models.checkpoint import load_network
from rlgames.models.device_evaluator import DeviceEvaluator
from rlgames.models.evaluator import Pruning
from rlgames.models.fused import on_device
from rlgames.models.network import ValueNetwork
from rlgames.models.settings import ModelSettings
from rlgames.search.luck import FIRST_CHOICE, outcomes_and_luck
from rlgames.training.pruner_batch import PrunerBatch
from tests.support import DEVICES, equity, played_positions, position

KINDS = [DeviceEvaluator, on_device.FusedDeviceEvaluator]
KERNELS = [
    tensor_moves.count_moves,
    tensor_moves.list_moves,
    tensor_moves.play_moves,
    on_device.score_moves,
    on_device.settle_outcomes,
]


@pytest.fixture(autouse=True)
def _without_gradients():
    with torch.no_grad():
        yield


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", KINDS)
def test_the_pruner_and_luck_agree_with_the_fused_evaluator(device, kind):
    network, (positions, rolls) = load_network("best"), (each[::6] for each in played_positions())
    positions, rolls = (each[positions[:, 0] < 11] for each in (positions, rolls))  # with more off, fused never prunes
    evaluator, fused, narrow = kind(network.frozen(device)), Backend().freeze(network), Pruning(2, 4.0)
    sent = [torch.tensor(each, device=device) for each in (positions, rolls)]

    pruned, whole = (equity(each.best(positions, rolls).outcomes) for each in (fused.pruned(narrow), fused))
    assert (whole - pruned).max() > 1e-3
    np.testing.assert_allclose(equity(evaluator.best(*sent, narrow)[1].cpu().numpy()), pruned, atol=2e-4)
    shortlisted = len(fused.pruned(narrow).options(positions, rolls).moves)
    assert len(evaluator.valued_moves(*sent, narrow).after) == pytest.approx(shortlisted, abs=2)

    expected = outcomes_and_luck(fused.pruned(FIRST_CHOICE), positions, rolls)
    for ours, theirs in zip(evaluator.outcomes_and_luck(*sent, FIRST_CHOICE), expected, strict=True):
        assert np.quantile(np.abs(ours.cpu().numpy() - theirs), 0.9) < 2e-5  # but for near ties in 16 bits
        assert np.quantile(np.abs(ours.cpu().numpy() - theirs), 0.97) < 1e-4


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("model", [{"pruner": 24}, {"pruner": 8, "encoding": "bits", "head": "sigmoid"}])
def test_the_kernels_give_what_torch_does(device, model):
    network = ValueNetwork(ModelSettings(hidden=[8], **model)).frozen(device)
    sent = [torch.tensor(each, device=device) for each in played_positions()]
    plain, fused = (kind(network).valued_moves(*sent, None) for kind in KINDS)
    assert (plain.outcomes == 1).any()
    for ours, theirs in zip(fused, plain, strict=True):
        torch.testing.assert_close(ours, theirs, atol=2e-6, rtol=0)
    torch.testing.assert_close(*(kind(network).pruner_scores(sent[0], plain) for kind in KINDS))


@pytest.mark.parametrize("kind", KINDS)
def test_a_move_that_ends_the_game_is_never_pruned(kind):
    board, roll = position({6: 1, 1: 1}, {6: 5}).board[None], np.array([roll_of((6, 1))])
    assert Options.of(GAME, board, roll).counts == [2]
    network = ValueNetwork(ModelSettings(hidden=[8], pruner=8))
    for _ in range(2):  # whichever move the pruner likes more
        network.pruner.layers[1].weight.neg_()
        after, _ = (evaluator := kind(network)).best(torch.tensor(board), torch.tensor(roll), FIRST_CHOICE)
        assert evaluator.are_over(after).all()


@pytest.mark.parametrize("device", DEVICES)
def test_the_pruners_batch_has_the_values_of_the_fused_evaluator(device):
    network = load_network("best")
    after, evaluator = torch.tensor(played_positions()[0], device=device), KINDS[1](network.frozen(device))
    batch = PrunerBatch.on_device(after, evaluator, np.random.default_rng(0))
    assert batch.owners.unique().tolist() == list(range(batch.rolls))
    expected = equity(Backend().freeze(network).outcomes(batch.after.cpu().numpy()))
    np.testing.assert_allclose(batch.equities.cpu(), expected, atol=2e-4)


@pytest.mark.parametrize(
    ("module", "name", "what"),
    [
        (tensor_moves, "play_moves", "legal moves"),
        (on_device, "settle_outcomes", "values"),
        (on_device, "score_moves", "pruner's scores"),
    ],
)
def test_a_kernel_that_goes_wrong_is_named(monkeypatch, module, name, what):
    evaluator = on_device.device_evaluator(load_network("best_1"))
    evaluator.require_agreement()
    monkeypatch.setattr(module, name, lambda rows, *tensors: tensors[-1].zero_())
    with pytest.raises(RunError, match=f"the {what} of backgammon on cpu are not those of the CPU"):
        evaluator.require_agreement()


def test_wrong_equities_beside_right_outcomes_are_named(monkeypatch):
    settle = on_device.settle_outcomes
    monkeypatch.setattr(on_device, "settle_outcomes", lambda *given: (settle(*given), given[-1].neg_()))
    with pytest.raises(RunError, match="the equities of backgammon"):
        on_device.device_evaluator(load_network("best_1")).require_agreement()


def test_a_game_with_its_own_tensor_play_gets_no_kernel_of_backgammons():
    game = replace(GAME, tensor_play="tests.games.test_tensor_moves:FixedRows")
    evaluator = on_device.device_evaluator(ValueNetwork(ModelSettings(hidden=[8], pruner=8), game=game))
    assert type(evaluator) is DeviceEvaluator
    evaluator.require_agreement()


@pytest.mark.slow
@pytest.mark.skipif(not has_gpu_compiler(), reason="needs numba-cuda")
@pytest.mark.filterwarnings("ignore:Context.call_conv is deprecated")
@pytest.mark.parametrize("capability", [(7, 5), (9, 0), (12, 0)], ids=["turing", "hopper", "blackwell"])
def test_every_kernel_compiles_and_links_for_real_gpus(monkeypatch, capability):
    """As for a launch, with only the driver mocked. A missing instruction shows only when the kernel is linked."""
    on_device.device_evaluator(load_network("best_1")).require_agreement()  # which shows each kernel its types
    device = SimpleNamespace(compute_capability=capability)
    for kernel in KERNELS:
        step = kernel.gpu_kernel.py_func  # which also prepares numba-cuda
        monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: device)
        monkeypatch.setattr("numba.cuda.dispatcher._Kernel.bind", lambda _: None)
        monkeypatch.setattr("numba.cuda.cudadrv.devices.get_context", lambda *_: SimpleNamespace(device=device))
        compiled = type(kernel.gpu_kernel)(step, kernel.gpu_kernel.targetoptions).compile(
            kernel.cpu_kernel.signatures[0]
        )
        assert compiled.library.get_cubin(cc=capability).code.startswith(b"\x7fELF")


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine on which a launch fails")
def test_a_launch_that_fails_names_its_cause():
    on_gpu = SimpleNamespace(device=torch.device("cuda", 0))
    with pytest.raises(RunError, match=r"numba-cuda cannot run a kernel on cuda:0: \w.* Give device=cpu"):
        tensor_moves.play_moves(1, on_gpu, on_gpu)
