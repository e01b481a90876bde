"""Each block of the page of results can still be made by the command that it names."""

import json
import re
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import rlgames
from experiments import results_page
from experiments.champion import accuracy, blind_spots, starts
from rlgames.games.backgammon import Position
from rlgames.games.backgammon.board import OFF, OPPONENT_OFF, SLOTS
from tests.support import DATA, ROOT

PEERS = {  # by part: a package that it needs, and that is no dependency
    "connect_four/defence": "bitbully",
    "connect_four/algorithms": "bitbully",
    "speed/mcts": "pyspiel",
    "speed/vector_env": "pyspiel",
    "speed/peers": "bgsage",
    "speed/time_to_strength": "bgsage",
    "champion/matches": "bgsage",
    "benchmark/order": "bgsage",
    "benchmark/matches": "bgsage",
    "depth/frontier": "bgsage",
    "depth/disputes": "bgsage",
}
NEED_GNUBG = "champion/(matches|level|curve)|cube/(decisions|gnubg|review)|hypergammon/solver|speed/peers"
NEED_GNUBG += "|depth/(defaults|frontier|disputes)|benchmark/(order|matches)|learning/alphazero_long"
PUBLISHED = results_page.PAGE.read_text("utf-8")
PARTS = [f"{study}/{part}" for study, part in re.findall(r"<!-- (\w+) (\w+) -->", PUBLISHED) if study != "gpu"]


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    """One folder for all parts, which share runs. It has stand-ins for the files that are no part of the project."""
    folder = tmp_path_factory.mktemp("studies")
    solved = (DATA / "connect_four_solved.jsonl").read_text().splitlines()[:4]
    (folder / "pons.jsonl").write_text("".join(json.dumps(json.loads(row) | {"class": "a"}) + "\n" for row in solved))
    (folder / "rolled_out.jsonl").write_text(json.dumps({"position": "4HPwATDgc/ABMA", "equity": 0.08, "class": "a"}))
    graded = map(json.loads, (DATA / "move_quality.jsonl").read_text().splitlines()[:3])
    valued = [row | {"valued": [move for move, _ in row["moves"]]} for row in graded]
    (folder / "rolled_out_moves.jsonl").write_text("".join(json.dumps(row) + "\n" for row in valued))
    (folder / "snakes.txt").write_text("4HPwATDgc/ABMA\n")
    (folder / "matches").mkdir()
    shutil.copy(ROOT / "tests/data/match_files/long_names.mat", folder / "matches")
    return folder


def committed():
    return {path: path.stat().st_mtime_ns for path in (results_page.PAGE, *ROOT.glob("docs/pictures/*"))}


@pytest.mark.slow
@pytest.mark.parametrize(
    "each", [pytest.param(each, marks=[pytest.mark.gnubg] if re.fullmatch(NEED_GNUBG, each) else []) for each in PARTS]
)
def test_a_part_runs_at_a_tiny_size_and_gives_the_tables_of_its_block(each, scratch, monkeypatch):
    if each in PEERS:
        pytest.importorskip(PEERS[each])
    study, part = each.split("/")
    published, before = results_page.around_block(PUBLISHED, study, part)[1], committed()
    assert f"`python -m experiments.{study} {part}`" in published
    for name in ("pons.jsonl", "rolled_out.jsonl", "rolled_out_moves.jsonl", "snakes.txt", "matches"):
        monkeypatch.setenv(f"RLGAMES_{Path(name).stem.upper()}", str(scratch / name))
    monkeypatch.setattr(sys, "argv", [study, part, "--small", str(scratch)])
    runpy.run_module(f"experiments.{study}", run_name="__main__")
    written = (scratch / f"{study}-{part}.md").read_text("utf-8")
    assert ("\n| ---" in written) == ("\n| ---" in published)
    assert all((scratch / figure).exists() for figure in re.findall(r"!\[.*\]\(pictures/(.*)\)", published))
    assert committed() == before


def test_a_part_replaces_its_own_block_and_nothing_else(monkeypatch):
    def first():
        return "new figures"

    def second():
        pytest.fail("a part with no place must not run")

    rest = "<!-- end -->\nA finding.\n<!-- study first_too -->\nothers\n<!-- end -->\n"
    (page := Path("docs/results.md").absolute()).parent.mkdir()
    page.write_text(f"# Results\n<!-- study first -->\nold figures\n{rest}")
    monkeypatch.setattr(results_page, "PAGE", page)
    monkeypatch.setattr(sys, "argv", ["study"])
    with pytest.raises(SystemExit, match="Add the lines <!-- study second -->"):
        results_page.main("study/__main__.py", first, second)
    stamp = r"\*`python -m experiments.study first`, with rlgames \d.* on \d+ core.*\*"
    assert re.fullmatch(rf"# Results\n<!-- study first -->\n\nnew figures\n\n{stamp}\n\n{rest}", page.read_text())


@pytest.mark.slow
def test_rare_starts_of_each_kind_can_be_made_again(monkeypatch):
    monkeypatch.setattr(starts, "GAMES", 400)
    monkeypatch.setattr(starts, "GAMES_AT_ONCE", 200)
    monkeypatch.setattr(starts, "KINDS", {name: (kind, 1) for name, (kind, _) in starts.KINDS.items()})
    starts.main(path := Path("starts.txt"))
    assert len({Position.parse(line).id for line in path.read_text().splitlines() if not line.startswith("#")}) == 3


@pytest.mark.slow
def test_blind_spots_are_misvalued_more_than_the_positions_of_games(monkeypatch):
    for name, size in {"GENERATIONS": 5, "CHILDREN": 100, "FIRST_GAMES": 5}.items():
        monkeypatch.setattr(blind_spots, name, size)
    blind_spots.main("best_2", 0, path := Path("spots.txt"))
    spots = np.array([Position.parse(line).board for line in path.read_text().splitlines()[1:]])
    assert np.array_equal(blind_spots.boards_of(blind_spots.checkers_of(spots)), spots)
    network, random = rlgames.load("best_2"), np.random.default_rng(1)
    usual = rlgames.self_play(network, 1).states
    found, ordinary = (blind_spots.errors_of(network, each, 4, random).mean() for each in (spots, usual))
    assert found > 3 * ordinary


@pytest.mark.slow
def test_what_a_network_earns_is_the_equity_of_the_side_on_roll():
    board = np.zeros(SLOTS, np.int8)
    board[[OFF, 6, 24, OPPONENT_OFF]] = 14, 1, -1, -14  # 27 of the 36 throws bear off from the six point
    found = accuracy.earned("best_2", Position.of_board(board), 0.02, np.random.default_rng(0))
    assert found.mean == pytest.approx((27 - 9) / 36, abs=1e-4)
