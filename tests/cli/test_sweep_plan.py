"""No two jobs of a sweep differ in their defaults or networks."""

import json
import shlex
import shutil
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest
import yaml

import rlgames as library
from rlgames.training import resolve
from tests.stopping import contents_of, stopped_after
from tests.support import ROOT, TINY, refused, result_of, succeeds

pytestmark = pytest.mark.slow

TRAIN = ("train", "-m", *TINY, "threads=1", "games=20", "out=sweep")
RECORD = Path("sweep/.jobs/sweep.json")


@contextmanager
def later_release(lam):
    """One with another default for td.lam."""
    usual = resolve._defaults
    with patch.object(resolve, "_defaults", lambda *given: usual(*given) | {"td.lam": lam}):
        yield


def stopped_before_any_job(rlgames, *words):
    with patch("rlgames.cli.commands._call", side_effect=KeyboardInterrupt):
        assert rlgames(*words).status == 130


def stored_sweep(release, name="sweep"):
    """Copy it to `sweep`, and return the words that it was begun with."""
    shutil.copytree(ROOT / f"tests/stored/format_{release}_folders" / name, "sweep")
    words = yaml.safe_load(Path("sweep/multirun.yaml").read_bytes())["hydra"]["overrides"]["task"]
    return [*(word.removeprefix("++") for word in words if "out=" not in word), "-m", "out=sweep"]


def test_every_job_is_recorded_before_the_first_starts(rlgames):
    stopped_before_any_job(rlgames, *TRAIN, "td.epsilon=0,0.1", "seed=${hydra:job.num}", "eval.opponents=[mcts]")
    record = json.loads(RECORD.read_bytes())
    found = [(job["settings"]["seed"], job["settings"]["td"]["epsilon"]) for job in record["jobs"]]
    assert found == [(0, 0), (1, 0.1)]
    assert list(record["networks"]["backgammon"]) == ["novice"]


def test_after_a_default_has_changed_a_sweep_starts_nothing_until_it_is_given_that_value(rlgames):
    succeeds(rlgames(*TRAIN, "td.epsilon=0,0.1"))
    with later_release(lam=0.3):
        for more in (("td.epsilon=0.2,0,0.1",), ("td.epsilon=0,0.1", "seed=0,1")):
            assert "td.lam is 0.7, not 0.3" in refused(rlgames(*TRAIN, *more))
        assert len(list(Path("sweep").glob("0*"))) == 2
        assert (
            succeeds(rlgames(*TRAIN, "td.epsilon=0.2,0,0.1", "td.lam=0.7", "td.schedule=linear")).count("Skipping") == 2
        )


def test_a_network_that_was_replaced_starts_no_job(rlgames):
    words = ("evaluate", "-m", "player.checkpoint=mine.safetensors", "games=2", "out=sweep")
    library.save(library.new_model(hidden=[8], seed=0), "mine.safetensors")
    succeeds(rlgames(*words, "seed=0"))
    library.save(library.new_model(hidden=[8], seed=1), "mine.safetensors")
    outcome = rlgames(*words, "seed=0,1")
    assert "when this sweep began" in refused(outcome)
    assert "Skipping sweep/00" in outcome.out
    assert not Path("sweep/01_seed=1/config.yaml").exists()


@pytest.mark.parametrize("words", ["seed=range(10000000000)", "seed=range(101) games=range(100,200)"])
def test_a_sweep_is_counted_before_it_is_built(rlgames, words):
    assert "at most 10,000 jobs" in refused(rlgames("train", "-m", *words.split(), "out=sweep"))


def test_a_record_cannot_name_code(rlgames):
    Path("theirs.py").write_text("open('ran', 'w').close()")
    stopped_before_any_job(rlgames, *TRAIN)
    record = json.loads(RECORD.read_bytes())
    record["jobs"][0]["settings"]["algorithm"] = "theirs.py:Algorithm"
    RECORD.write_text(json.dumps(record))
    assert "algorithm is theirs.py:Algorithm, not td" in refused(rlgames(*TRAIN))
    assert not Path("ran").exists()


def test_a_folder_cannot_name_code_as_the_model_of_init(rlgames):
    Path("theirs.py").write_text("open('ran', 'w').close()")
    words = ("train", "-m", "init=novice", "games=20", "eval.opponents=[]", "out=sweep")
    succeeds(rlgames(*words))
    Path("sweep/00/result.json").unlink()
    config = Path("sweep/00/config.yaml")
    config.write_text(config.read_text().replace("encoding: tesauro", "encoding: theirs.py:Encoding"))
    assert "model.encoding is theirs.py:Encoding, not tesauro" in refused(rlgames(*words))
    assert not Path("ran").exists()


def test_a_run_beside_the_jobs_has_todays_networks(rlgames):
    shutil.copytree(ROOT / "tests/stored/format_2_folders/sweep/01_seed=1", "run")
    words = ("evaluate", "player.checkpoint=run", "games=2")
    succeeds(rlgames(*words, "-m", "out=sweep"))
    succeeds(rlgames("train", "resume=run"))
    succeeds(rlgames(*words, "-m", "seed=1", "out=sweep"))
    succeeds(rlgames(*words, "out=sweep/final"))
    files = [result_of(f"sweep/{name}")["checkpoints"]["run"]["file"] for name in ("00_seed=1", "final")]
    assert [Path(file).stem[-3:] for file in files] == ["200", "400"]


def test_a_stored_tournament_that_lacks_its_tables_is_among_the_runs_to_resume(rlgames):
    words = ("tournament", "-m", "random", "pubeval", "games=4", "out=sweep")
    succeeds(rlgames(*words, "random_turns=0"))  # which was the default of release 0.2.0
    for path in (RECORD, *Path("sweep/00").glob("ratings.*")):
        path.unlink()
    assert f"tournament resume={Path('sweep/00')}" in refused(rlgames(*words))


@pytest.mark.parametrize("content", ["", "[]", '{"format_version": 1, "jobs": [7]}', '{"format_version": 9}'])
def test_a_damaged_record_is_named(rlgames, content):
    RECORD.parent.mkdir(parents=True)
    RECORD.write_text(content)
    assert str(RECORD) in refused(rlgames(*TRAIN))


def test_a_tournament_of_a_runs_checkpoints_keeps_its_field(rlgames):
    shutil.copytree(ROOT / "tests/stored/format_2_folders/rivals", "run")
    words = ("tournament", "-m", "run", "random", "all_checkpoints=true", "games=4", "seed=0,1", "out=sweep")
    with stopped_after(1):
        assert rlgames(*words).status == 130
    succeeds(rlgames("train", "resume=run"))
    succeeds(rlgames(*words))
    fields = [{rating["label"] for rating in result_of(run)["ratings"]} for run in Path("sweep").glob("0*")]
    assert fields == [{"random", "run@0", "run@200"}] * 2


@pytest.mark.parametrize(
    ("command", "release", "name"), [("train", 1, "sweep"), ("train", 2, "sweep"), ("evaluate", 2, "sweep_of_matches")]
)
def test_a_stored_sweep_starts_nothing_after_a_default_has_changed(rlgames, command, release, name):
    words = stored_sweep(release, name)
    before = contents_of("sweep")
    with later_release(lam=0.3):
        message = refused(rlgames(command, *words))
        assert {path: content for path, content in contents_of("sweep").items() if path.name != "lock"} == before
        (again,) = (shlex.split(line)[1:] for line in message.splitlines() if "resume=" in line)
        assert again == [command, f"resume={Path('sweep/01_seed=1')}"]
        succeeds(rlgames(*again))
    assert result_of("sweep/01_seed=1").get("finished", True)


def test_a_sweep_without_a_record_goes_on_while_its_defaults_hold(rlgames):
    succeeds(rlgames(*TRAIN, "seed=0,1"))
    RECORD.unlink()
    assert succeeds(rlgames(*TRAIN, "seed=0,1,2")).count("Skipping") == 2
    assert len(json.loads(RECORD.read_bytes())["jobs"]) == 3
