"""`compare` over a grid of settings, ranked by games."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from rlgames import api
from rlgames.errors import InputError
from rlgames.players import Lookahead, Rollout
from rlgames.reporting.comparison_figures import heat_maps
from tests.support import ROOT, refused, result_of, succeeds

GRID = {"checkpoint": "novice", "truncate": [0, 1, 2], "candidates": [2, 3], "trials": [1, 2], "games": 8}
GRID |= {"benchmark": None}


def beats(result, a, b):
    """By every difference by games that a result.json has for the two rows."""
    differences = [each for each in result["differences"] + result["against_baseline"] if each["method"] == "games"]
    lows = [each["ppg"]["low"] for each in differences if (each["a"], each["b"]) == (a, b)]
    return min(lows + [-each["ppg"]["high"] for each in differences if (each["b"], each["a"]) == (a, b)]) > 0


def test_a_grid_has_a_rollout_for_each_choice_and_look_ahead_only_if_asked():
    rows = api.CompareSettings(truncate=[1, 2, 5, 11], candidates=[2, 3, 5], trials=[36, 144]).rows()
    assert (len(set(rows.values())), rows["5-ply rollout top 3 x144"]) == (24, Rollout("best", 3, 144, 5))
    settings = api.CompareSettings(checkpoint=["novice", "best"], plies=[1], candidates=[2], trials=[9])
    assert list(settings.rows().values())[:2] == [Lookahead("novice", 1, 2), Rollout("novice", 2, 9)]
    assert len(settings.rows()) == 4
    assert api.CompareSettings.from_dict(settings.to_dict()) == settings


@pytest.mark.parametrize(
    "keys",
    [
        {"truncate": []},
        {"trials": [0]},
        {"checkpoint": ["a", "a"]},
        {"baseline": "9"},
        {"players": ["random"], "trials": [2]},
    ],
    ids=str,
)
def test_a_wrong_grid_is_refused(keys):
    with pytest.raises(InputError, match=next(iter(keys))):
        api.CompareSettings(**keys)


HUGE = {"truncate": list(range(50)), "candidates": list(range(2, 52)), "trials": list(range(1, 2001))}


def test_a_grid_is_counted_before_any_row_is_made(monkeypatch):
    monkeypatch.setattr(api.CompareSettings, "rows", lambda _: pytest.fail("the rows were made"))
    with pytest.raises(InputError, match="trials: the grid has 10,000,000 rows, and may have 200"):
        api.CompareSettings(**HUGE, checkpoint=["a", "b"])
    with pytest.raises(InputError, match="checkpoint: the grid has 201 rows"):
        api.CompareSettings(plies=[0], checkpoint=[f"net{number}" for number in range(201)])
    with pytest.raises(InputError, match="players: there are 201"):
        api.CompareSettings(players={f"row{number}": "random" for number in range(201)})


def test_a_grid_may_reach_its_limit_and_a_repeated_value_is_one_row():
    assert len(api.CompareSettings(plies=[0, 1], candidates=[2], trials=range(1, 199)).rows()) == 200
    with pytest.raises(InputError, match="201 rows"):
        api.CompareSettings(plies=[0, 1], candidates=[2], trials=range(1, 200))
    assert len(api.CompareSettings(truncate=[1] * 2000, candidates=[2] * 2000, trials=[3] * 2000).rows()) == 1


def test_a_huge_grid_in_a_folder_is_refused_on_resuming(rlgames):
    config = Path(shutil.copytree(ROOT / "tests/stored/format_2_folders/rollouts", "run"), "config.yaml")
    config.write_text(yaml.safe_dump(yaml.safe_load(config.read_text()) | HUGE))
    message = refused(rlgames("compare", "resume=run"))
    assert "trials: the grid has 5,000,0" in message


@pytest.mark.slow
def test_a_grid_writes_its_figures_and_fits_a_terminal(rlgames, rendered_figures):
    words = [f"{key}={value}".replace(" ", "").replace("None", "null") for key, value in GRID.items()]
    shown = succeeds(
        rlgames(
            "compare",
            *words,
            "decision_trials=2",
            "decision_games=16",
            "baseline=3",
            "correction=bonferroni",
            "out=run",
        )
    )
    tables = [line for line in shown.splitlines() if line[:1].isdigit() or line.startswith("row ")]
    assert max(map(len, tables)) <= 100
    assert tables[1].split()[:4] == ["row", "truncate", "candidates", "trials"]
    result = result_of("run")
    plain = {(each["a"], each["b"], each["method"]): each["ppg"] for each in result["differences"]}
    assert {each["b"] for each in result["against_baseline"]} == {result["rows"][2]["label"]}
    for each in result["against_baseline"][4:]:
        ordinary = plain[each["a"], each["b"], each["method"]]
        assert each["ppg"]["mean"] == ordinary["mean"]
        assert each["ppg"]["low"] < ordinary["low"] or ordinary["low"] == -6
    assert (
        result["against_baseline"][0]["ppg"]["mean"]
        == -plain[result["baseline"], result["rows"][0]["label"], "games"]["mean"]
    )
    for row in result["rows"]:
        cheaper = [each for each in result["rows"] if each is not row and each["cpu_seconds"] <= row["cpu_seconds"]]
        assert row["on_frontier"] == all(beats(result, row["label"], each["label"]) for each in cheaper)
    assert {f"{name}.{kind}" for name in ("strength", "heat_map", "candidates") for kind in ("png", "pdf", "svg")} <= {
        path.name for path in Path("run").iterdir()
    }
    assert set(EventAccumulator("run").Reload().Tags()["tensors"]) == {
        "comparison",
        "strength",
        "heat_map",
        "candidates",
    }


@pytest.mark.slow
def test_a_heat_map_has_each_row_in_its_cell():
    result = api.compare(api.CompareSettings(**GRID, plies=[0], decision_games=0), quiet=True)
    ppg = result.table.dropna(subset="trials").set_index(["trials", "truncate", "candidates"])["ppg"]
    for axes, trials in zip(heat_maps(result, "pubeval").axes, (1, 2), strict=False):
        shown = {text.get_position()[::-1]: text.get_text().split()[0] for text in axes.texts}
        assert shown == {place: f"{mean:+.3f}" for place, mean in np.ndenumerate(ppg[trials].unstack())}


@pytest.mark.slow
def test_checkpoints_are_a_list_on_the_command_line(rlgames):
    succeeds(rlgames("compare", "checkpoint=[novice, best]", "plies=0", "games=2", "out=run"))
    assert [row["network"]["name"] for row in result_of("run")["rows"]] == ["novice", "best"]
    succeeds(rlgames("compare", "resume=run"))
