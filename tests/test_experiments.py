"""Each page under experiments/ can still be made by the command that it names."""

import json
import re
import runpy
import shutil
import sys
from pathlib import Path

import pytest

from experiments.champion import starts
from rlgames.games.backgammon import Position
from tests.support import DATA, ROOT

pytestmark = pytest.mark.slow

PEERS = {  # by page: a package that it needs, and that is no dependency
    "connect_four/defence": "bitbully",
    "connect_four/algorithms": "bitbully",
    "learning/ppo": "sb3_contrib",
    "speed/mcts": "pyspiel",
    "speed/vector_env": "pyspiel",
    "speed/peers": "bgsage",
    "champion/matches": "bgsage",
    "benchmark/order": "bgsage",
    "benchmark/matches": "bgsage",
    "depth/frontier": "bgsage",
    "depth/disputes": "bgsage",
}
NEED_GNUBG = "champion/(matches|moves|level|curve)|cube/(decisions|gnubg|deep|review)|hypergammon/solver|speed/peers"
NEED_GNUBG += "|depth/(defaults|frontier|disputes)|benchmark/(order|matches)"
PAGES = [
    f"{page.parent.name}/{page.stem}"
    for page in sorted(ROOT.glob("experiments/*/*.md"))
    if page.stem != "README" and page.parent.name != "gpu"
]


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
    (folder / "matches").mkdir()
    shutil.copy(ROOT / "tests/data/match_files/long_names.mat", folder / "matches")
    return folder


def committed():
    files = [path for path in ROOT.glob("experiments/*/*") if path.suffix in (".md", ".png")]
    return {path: path.stat().st_mtime_ns for path in files}


@pytest.mark.parametrize(
    "page", [pytest.param(page, marks=[pytest.mark.gnubg] if re.fullmatch(NEED_GNUBG, page) else []) for page in PAGES]
)
def test_a_study_runs_at_a_tiny_size_and_gives_the_tables_of_its_page(page, scratch, monkeypatch):
    if page in PEERS:
        pytest.importorskip(PEERS[page])
    study, part = page.split("/")
    published, before = (ROOT / f"experiments/{page}.md").read_text("utf-8"), committed()
    assert f"`python -m experiments.{study} {part}`" in published
    for name in ("pons.jsonl", "rolled_out.jsonl", "rolled_out_moves.jsonl", "matches"):
        monkeypatch.setenv(f"RLGAMES_{Path(name).stem.upper()}", str(scratch / name))
    monkeypatch.setattr(sys, "argv", [study, part, "--small", str(scratch)])
    runpy.run_module(f"experiments.{study}", run_name="__main__")
    written = (scratch / f"{page}.md").read_text("utf-8")
    assert written.splitlines()[0] == published.splitlines()[0]
    assert ("\n| ---" in written) == ("\n| ---" in published)
    assert all((scratch / study / figure).exists() for figure in re.findall(r"!\[.*\]\((.*)\)", published))
    assert committed() == before


def test_rare_starts_of_each_kind_can_be_made_again(monkeypatch):
    monkeypatch.setattr(starts, "GAMES", 400)
    monkeypatch.setattr(starts, "GAMES_AT_ONCE", 200)
    monkeypatch.setattr(starts, "KINDS", {name: (kind, 1) for name, (kind, _) in starts.KINDS.items()})
    starts.main(path := Path("starts.txt"))
    assert len({Position.parse(line).id for line in path.read_text().splitlines() if not line.startswith("#")}) == 3
