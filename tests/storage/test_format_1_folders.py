"""Folders that a release wrote open, whole. They must never be made again."""

import shutil
from pathlib import Path

import pytest

from rlgames import api
from tests.support import ROOT, curves_in, result_of, succeeds, train, weights_in

STORED = ROOT / "tests/stored/format_1_folders"


@pytest.fixture(autouse=True)
def _copies(_in_a_scratch_folder):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


@pytest.mark.slow
def test_a_finished_run_is_reported_played_and_started_from(rlgames):
    stored = result_of("finished")
    row = api.report(api.ReportSettings(folders=["finished"]), quiet=True).table.iloc[0]
    assert (row["games"], row["ppg"]) == (400, pytest.approx(stored["evaluations"]["pubeval"]["ppg"]["mean"]))
    succeeds(rlgames("evaluate", "player.checkpoint=finished", "games=2"))
    train("init=finished", "games=20", "eval.opponents=[]", "out=child")
    assert weights_in("child/checkpoints/games-00000000000.safetensors") == weights_in("finished")


def test_resuming_a_finished_run_keeps_its_result(rlgames):
    succeeds(rlgames("train", "resume=finished"))
    assert weights_in("finished") == weights_in(STORED / "finished")
    assert curves_in("finished") == curves_in(STORED / "finished")
    assert (
        result_of("finished")["evaluations"]["pubeval"]["ppg"]
        == (result_of(STORED / "finished")["evaluations"]["pubeval"]["ppg"])
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "words"),
    [("stopped", []), ("sweep/01_seed=1", []), ("own_code", ["trust=[mine.py:Residual,mine.py:counts]"])],
)
def test_a_stopped_run_goes_on_to_its_end(rlgames, folder, words):
    shutil.copy(ROOT / "tests/stored/format_1_interface/mine.py.txt", "mine.py")
    before, curve = result_of(folder), curves_in(folder)["train/loss"]
    assert not before["finished"]
    succeeds(rlgames("train", f"resume={folder}", *words))
    after = result_of(folder)
    assert (after["finished"], after["games"]) == (True, 400)
    assert after["cpu_seconds"] > before["cpu_seconds"]
    assert curves_in(folder)["train/loss"][: len(curve)] == curve
    assert api.report(api.ReportSettings(folders=[folder]), quiet=True).curves["games"].tolist()[-2:] == [200, 400]


def test_a_sweep_is_reported_without_its_stopped_run():
    report = api.report(api.ReportSettings(folders=["sweep"]), quiet=True)
    assert report.table["seeds"].tolist() == [1]
    assert list(report.left_out) == [str(Path("sweep/01_seed=1"))]


@pytest.mark.slow
def test_a_stopped_comparison_keeps_its_chunks_and_goes_on(rlgames):
    journal = Path("comparison/chunks.jsonl").read_text()
    succeeds(rlgames("compare", "resume=comparison"))
    assert Path("comparison/chunks.jsonl").read_text().startswith(journal)
    assert [row["games"] for row in result_of("comparison")["rows"]] == [200, 200]


@pytest.mark.slow
def test_a_run_of_format_1_opens_whole(rlgames):
    """These folders were cut off midway. They must never be made again."""
    shutil.copytree(ROOT / "tests/stored/format_1", "run")
    succeeds(rlgames("analyze", "player.checkpoint=run", "dice=31", "out=analysis"))
    assert result_of("analysis")["moves"][0]["equity"] == pytest.approx(-0.04154, abs=1e-4)
    before = curves_in("run")["train/loss"]
    succeeds(rlgames("train", "resume=run"))
    succeeds(rlgames("report", "run"))
    assert result_of("run")["games"] == 200 > before[-1][0]
    after = curves_in("run")["train/loss"]
    assert after[:2] == before[:2]
    assert after[2] == pytest.approx(before[2], rel=0.1)  # learnt again after the last save, perhaps on another CPU

    shutil.copytree(ROOT / "tests/stored/format_1_comparison", "killed")
    succeeds(rlgames("compare", "resume=killed"))
    assert [row["games"] for row in result_of("killed")["rows"]] == [1024, 1024]


def test_format_1_settings_of_own_code_stay_valid():
    """Keys that own code ignores were stored at their defaults, and any other value is refused."""
    model = {"body": "mine.py:Body", "hidden": [128, 64, 64], "activation": "squared_relu"}
    optim = {"name": "torch.optim.RMSprop", "betas": [0.5, 0.99], "weight_decay": 0.03}
    assert api.TrainSettings.from_dict({"model": model, "optim": optim}).model.own_code == ("mine.py:Body",)
