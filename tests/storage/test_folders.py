"""What a new folder records of its run."""

import json
from pathlib import Path

import pytest

from rlgames import api, upgrade
from rlgames.errors import InputError
from rlgames.folders import read_record
from rlgames.models.checkpoint import digest_of, load_network
from tests.support import refused, succeeds, train

NOVICE = {"name": "network", "checkpoint": "novice"}


def digests(*names):
    return {name: digest_of(load_network(name)) for name in names}


@pytest.fixture
def match():
    return Path(api.evaluate(api.EvaluateSettings(player=NOVICE, games=2, out="match"), quiet=True).folder)


def test_a_folder_records_its_command_and_its_networks(match):
    assert read_record(match) == ("evaluate", digests("novice"))
    for name in ("result.json", "chunks.jsonl"):
        (match / name).unlink()
    assert (upgrade.command_of(match), upgrade.networks_of(match)) == ("evaluate", digests("novice"))


def test_a_training_run_records_its_init_and_each_opponent_that_it_gets(rlgames):
    train("init=novice", "games=2", "eval.opponents=[]", "out=run")
    assert read_record(Path("run")) == ("train", digests("novice"))
    succeeds(rlgames("train", "resume=run", "eval.opponents=[best]", "eval.games=2"))
    assert read_record(Path("run")) == ("train", digests("novice", "best"))


def test_another_command_is_told_which_one_made_the_folder(rlgames, match):
    assert "It was written by `evaluate`." in refused(rlgames("compare", "resume=match"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"format_version": 4}, "needs a later release"), ({"networks": 7}, "not the record of a run")],
)
def test_a_record_that_cannot_be_read_is_refused(match, change, cause):
    (path := match / "run.json").write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=cause):
        api.resume_match(match, quiet=True)
