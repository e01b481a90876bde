"""The parts of experiments/gpu run at a tiny size, on the stand-in where they need a GPU."""

import os
import runpy
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from rlgames.games.backgammon import GAME
from tests.stand_in_gpu import stand_in_gpu


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="its stand-in for nvidia-smi is a shell script")
@pytest.mark.parametrize(
    "part", ["estimate", "speed", "choice", "champion", pytest.param("level", marks=pytest.mark.gnubg)]
)
def test_each_part_writes_its_table(part, monkeypatch, tmp_path):
    Path("nvidia-smi").write_text("#!/bin/sh\necho 37\n")
    Path("nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setitem(vars(GAME), "max_turns", 4)
    monkeypatch.setattr(sys, "argv", ["gpu", part, "--small", str(tmp_path)])
    with nullcontext() if part == "estimate" else stand_in_gpu():
        runpy.run_module("experiments.gpu", run_name="__main__")
    page = Path(f"gpu-{part}.md").read_text("utf-8")
    assert "\n| ---" in page
    assert ("| 37 (37 to 37) |" in page) == (part == "speed")
