"""What earlier formats meant, as plain data."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from rlgames import api, upgrade
from rlgames.folders import read_config
from rlgames.games import load_game
from rlgames.models.checkpoint import digest_of, load_network
from rlgames.players import Network, Rollout
from rlgames.settings import flatten
from tests.support import ROOT, result_of

STORED = ROOT / "tests/stored"
FOLDERS = sorted(str(path.parent.relative_to(STORED)) for path in STORED.rglob("config.yaml"))


@pytest.mark.parametrize("name", FOLDERS)
def test_a_stored_config_gets_every_key_of_today_and_keeps_its_own(name):
    """It fails for a new key, until `upgrade` knows the value that stored runs had for it."""
    stored = read_config(STORED / name)
    today = upgrade.config(stored)
    schema = getattr(api, f"{upgrade.command_of(STORED / name).title()}Settings")
    assert flatten(schema.from_stored(today).to_dict()) == flatten(today)
    changed = {key for key, value in flatten(stored).items() if flatten(today)[key] != value}
    assert changed <= {"match_equities"}
    assert upgrade.config(today) == today


@pytest.mark.parametrize(
    ("name", "table"), [("match", "computed"), ("finished_match", "computed"), ("money", "kazaross_xg2")]
)
def test_null_stood_for_the_computed_table_where_one_was_used(name, table):
    assert upgrade.config(read_config(STORED / "format_2_folders" / name))["match_equities"] == table


@pytest.mark.parametrize(
    ("name", "networks"),
    [
        ("format_1", {"best": "best_1"}),
        ("format_1_folders/match", {"novice": "novice"}),
        ("format_2_folders/finished", {}),
        ("format_2_folders/finished_match", {"best": "best_2", "novice": "novice"}),
        ("format_2_folders/money", {"best": "best_2_cube"}),
    ],
)
def test_the_networks_that_a_folder_used_are_found(name, networks):
    assert upgrade.networks_of(STORED / name) == {key: digest_of(load_network(each)) for key, each in networks.items()}


@pytest.mark.parametrize(
    ("opponent", "wins", "is_one_pair"), [("network", 0, True), ("random", 0, False), ("network", 0.35, False)]
)
def test_only_matches_that_can_be_one_pair_are_taken_for_one(opponent, wins, is_one_pair):
    run = Path(shutil.copytree(STORED / "format_2_folders/connect_four", "run"))
    result, config = result_of(run), read_config(run)
    result["matches"][1]["win_rate"]["mean"] = wins
    config["eval"]["players"]["best"] = {"name": opponent}
    (run / "result.json").write_text(json.dumps(result))
    (run / "config.yaml").write_text(yaml.safe_dump(config))
    ppg = upgrade.training_result(run)["matches"][0]["ppg"]
    assert (ppg["low"], ppg["high"]) == ((-1, 1) if is_one_pair else (-1, result["matches"][0]["ppg"]["high"]))


def plain_rollout(checkpoint, candidates, trials):
    off = {"tolerance": 0, "window": None, "searched_turns": 0, "prune": False}
    return Rollout(checkpoint, candidates, trials, None, False, 3, **off)


def test_a_stored_grid_has_no_benchmark_and_no_filter():
    stored = read_config(STORED / "format_2_folders/rollouts")
    for axes, trials in (({"truncate": [None], "trials": None}, 360), ({"truncate": None}, 4)):
        settings = api.CompareSettings.from_stored(stored | axes | {"plies": [0]})
        assert list(settings.rows().values()) == [Network("novice", False), plain_rollout("novice", 2, trials)]
        header = upgrade.journal_header({"format_version": 2, **flatten(stored | axes | {"plies": [0]})})
        assert {key: header.get(key) for key in settings.fixed()} == settings.fixed()
    assert settings.benchmark is None
    assert settings.stand_ins(load_game("backgammon"))[0] == Network("novice", False)


def test_a_stored_rollout_keeps_its_way_wherever_it_is_described():
    old = {"name": "rollout", "checkpoint": "best", "candidates": 5, "trials": 360, "truncate": None}
    old |= {"luck": False, "drop": 3.0}
    own = {"name": "own", "code": "mine.py:f", "options": {"name": "rollout"}}
    stored = read_config(STORED / "format_2_folders/tournament")
    stored |= {"players": ["novice", "rollout", "random"], "labelled": {"a.b": old, "own": own}}
    settings, expected = api.TournamentSettings.from_stored(stored), plain_rollout("best", 5, 360)
    assert list(settings.entrants()) == ["novice", "rollout", "random", "a.b", "own"]
    assert [settings.entrants()[label] for label in ("novice", "rollout", "a.b")] == [
        Network("novice", False),
        *[expected] * 2,
    ]
    assert settings.entrants()["own"].options == own["options"]
    header = upgrade.journal_header({"format_version": 2, **flatten(stored)})
    assert {key: header.get(key) for key in settings.fixed()} == settings.fixed()

    run = Path(shutil.copytree(STORED / "format_2_folders/finished", "run"))
    (run / "result.json").write_text(json.dumps(result_of(run) | {"opponents": {"slow": old}}))
    assert upgrade.training_result(run)["opponents"] == {"slow": expected.to_dict()}
