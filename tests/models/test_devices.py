"""GPUs that are visible and unusable. Torch is made to answer as it does on such machines."""

import io
import sys
import warnings
from unittest.mock import Mock

import pytest
import torch

from rlgames import api
from rlgames.models.backend import Backend, _has_cuda_build
from rlgames.players import Network
from rlgames.players.loaded import LoadedPlayers
from rlgames.training.devices import backend_for
from rlgames.training.start import finished
from tests.support import DATA, TINY, refused, result_of, succeeds

NO_KERNELS = "CUDA error: no kernel image is available for execution on the device"
NO_MEMORY = "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"
OLD_DRIVER = "CUDA initialization: The NVIDIA driver on your system is too old (found version 11040)"


@pytest.fixture(autouse=True)
def _no_real_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr("rlgames.models.backend._has_cuda_build", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)


def fake_gpu(monkeypatch, name, make):
    ones, make = torch.ones, Mock(side_effect=make)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: name == "cuda")
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: make.called)
    monkeypatch.setattr(torch, "ones", lambda *size, **key: make() if key.get("device") == name else ones(*size, **key))


def without_kernels():
    raise RuntimeError(f"{NO_KERNELS}\nCUDA kernel errors might be asynchronously reported at some other API call")


class Full:
    """A small tensor still fits, and the library that multiplies does not."""

    def __matmul__(self, other):
        raise RuntimeError(NO_MEMORY)


class Working:
    def __init__(self, device):
        self.device = torch.device(device)

    def __matmul__(self, other):
        return torch.zeros(1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        ("train", *(word for word in TINY if word != "device=cpu"), "games=20", "eval.opponents=[]"),
        ("evaluate", "games=2"),
        ("compare", "plies=[0]", "games=2"),
        ("grade", f"positions={DATA / 'pubeval_choices.jsonl'}"),
        ("analyze", "dice=31"),
        ("play",),
    ],
    ids=lambda words: words[0],
)
def test_every_command_uses_the_cpu_and_says_why(rlgames, monkeypatch, words):
    fake_gpu(monkeypatch, "cuda", without_kernels)
    monkeypatch.setattr("rlgames.models.backend._LARGE", 0)
    monkeypatch.setattr("sys.stdin", io.StringIO("quit\n"))
    shown = succeeds(rlgames(*words, "evaluator=torch", "out=run"))
    assert shown.count(f"device=auto uses the CPU, since the GPU cannot be used: {NO_KERNELS}.\n") == 1
    assert words[0] == "play" or result_of("run")["device"] == "cpu"
    assert refused(rlgames(*words, "device=cuda")) == f"rlgames: error: device: cuda is not available: {NO_KERNELS}\n"


def test_a_run_that_falls_back_to_the_cpus_sizes_still_names_the_gpus_fault(monkeypatch):
    fake_gpu(monkeypatch, "cuda", without_kernels)
    monkeypatch.setattr("rlgames.training.selfplay.ways.has_gpu_compiler", lambda: True)
    assert NO_KERNELS in backend_for(finished(api.TrainSettings()).settings).notice


def test_a_full_gpu_is_passed_over(monkeypatch):
    fake_gpu(monkeypatch, "cuda", Full)
    backend = Backend.choose("auto", "auto")
    assert backend.device == "cpu"
    assert NO_MEMORY in backend.notice


def test_a_failing_driver_is_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(warnings.warn(f"{OLD_DRIVER}. Update", stacklevel=1)))
    backend = Backend.choose("auto", "auto")
    assert backend.device == "cpu"
    assert backend.notice.endswith(f"{OLD_DRIVER}.")


@pytest.mark.skipif(sys.platform == "win32", reason="its stand-in for nvidia-smi is a shell script")
@pytest.mark.parametrize(("listed", "is_said"), [("GPU 0: NVIDIA H100", True), ("No devices were found", False)])
def test_a_card_beside_a_torch_without_cuda_is_named(monkeypatch, tmp_path, listed, is_said):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho {listed}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert ("the fused evaluator is faster" in Backend.for_fused().notice) == is_said
    monkeypatch.setattr("rlgames.models.backend._has_cuda_build", lambda: False)
    assert ("this build of torch has no CUDA" in Backend.choose("auto", "auto").notice) == is_said
    assert ("this build of torch has no CUDA" in Backend.for_fused().notice) == is_said


def test_whether_torch_has_cuda_is_told_as_torch_tells_it():
    assert _has_cuda_build() == (torch.version.cuda is not None)


def test_nothing_is_said_of_a_gpu_that_works_or_is_not_there_or_is_not_needed(monkeypatch):
    assert vars(Backend.choose("auto", "auto")) == vars(Backend("cpu"))
    fake_gpu(monkeypatch, "cuda", lambda: Working("cuda"))
    assert vars(Backend.choose("auto", "auto")) == vars(Backend("cuda", keeps_fused=True))
    fake_gpu(monkeypatch, "cuda", without_kernels)
    assert Backend.choose("auto", "fused").notice == Backend.choose("auto", "auto", has_network=False).notice == ""


def test_apples_gpu_is_used_only_on_request_and_by_one_thread(monkeypatch):
    fake_gpu(monkeypatch, "mps", lambda: Working("mps"))
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    loaded = LoadedPlayers.prepare("backgammon", [Network()], "auto", "torch")
    assert (loaded.backend.device, loaded.threads_for([Network()], 8)) == ("cpu", 8)
    assert "Apple's GPU" in loaded.notices([])[0]
    assert (
        LoadedPlayers.prepare("backgammon", [], backend=Backend.choose("mps", "auto")).threads_for([Network()], 8) == 1
    )
