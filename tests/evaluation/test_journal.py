"""A damaged journal never becomes a result."""

import json
import shutil
from pathlib import Path

import pytest

from rlgames.evaluation import journal
from tests.stopping import contents_of, figures_of, stopped_after
from tests.support import ROOT, refused, succeeds

JOURNAL = Path("run/chunks.jsonl")
COMMANDS = {
    "evaluate": ("player=random", "games=24"),
    "compare": ("players={a:{name:random},b:{name:pubeval}}", "games=12", "benchmark=null"),
}


def changed(line, **values):
    return json.dumps(json.loads(line) | values) + "\n"


def with_first_game(line, points):
    pairs = json.loads(line)["points"]
    return changed(line, points=[[points(pairs[0][0]), pairs[0][1]], *pairs[1:]])


def damage(edit):
    JOURNAL.write_text("".join(edit(JOURNAL.read_text().splitlines(keepends=True))))


DAMAGE = {  # how the lines are edited, and the first that is then wrong
    "doubled": (lambda lines: [*lines[:3], *lines[2:]], 4),
    "last doubled": (lambda lines: [*lines, lines[-1]], 6),
    "missing": (lambda lines: [*lines[:2], *lines[3:]], 3),
    "swapped": (lambda lines: [lines[0], lines[3], lines[2], lines[1], lines[4]], 2),
    "altered": (lambda lines: [*lines[:4], with_first_game(lines[4], lambda points: -points)], 5),
    "check removed": (lambda lines: [*lines[:4], changed(lines[4], check=None)], 5),
    "garbled": (lambda lines: [*lines[:2], "\0" * 50 + "\n", *lines[3:]], 3),
    "header missing": (lambda lines: lines[1:], 1),
    "header altered": (lambda lines: [changed(lines[0], format_version=1), *lines[1:]], 1),
}


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS)
def test_damage_is_named_and_the_advice_mends_it(rlgames, small_chunks, command):
    succeeds(rlgames(command, *COMMANDS[command], "out=whole"))
    with stopped_after(4):
        rlgames(command, *COMMANDS[command], "out=run")
    sound = JOURNAL.read_text()
    for edit, number in DAMAGE.values():
        JOURNAL.write_text(sound)
        damage(edit)
        before = contents_of("run")
        message = refused(rlgames(command, "resume=run"))
        assert f"{JOURNAL} is damaged at line {number}:" in message
        assert (f"delete line {number} and all after it" if number > 1 else "delete the file") in message
        assert contents_of("run") == before
    JOURNAL.write_text("".join(sound.splitlines(keepends=True)[:2]), newline="\r\n")  # as an editor may save it
    succeeds(rlgames(command, "resume=run"))
    assert figures_of("run") == figures_of("whole")

    damage(DAMAGE["doubled"][0])
    assert "damaged at line 4" in refused(rlgames(command, "resume=run"))  # also once it has finished


def test_a_later_format_is_refused(rlgames, monkeypatch):
    with monkeypatch.context() as patch, stopped_after(0):
        patch.setattr(journal, "_FORMAT_VERSION", 4)
        rlgames("evaluate", "player=random", "games=2", "out=run")
    assert "has format 4" in refused(rlgames("evaluate", "resume=run"))


@pytest.mark.slow
@pytest.mark.parametrize("stored", ["format_1_comparison", "format_1_folders/comparison"])
def test_the_first_release_s_journals_get_the_checks_that_they_allow(rlgames, stored):
    shutil.copytree(ROOT / "tests/stored" / stored, "run")
    sound = JOURNAL.read_text()
    for edit, cause in [
        (lambda lines: [*lines[:2], *lines[1:]], "line 3: it repeats line 2"),
        (lambda lines: [lines[0], *lines[2:]], "line 2: it holds"),
        (lambda lines: [lines[0], lines[2], lines[1]], "line 2: it holds"),
        (lambda lines: [lines[0], with_first_game(lines[1], lambda _: 4)], "line 2: it holds figures"),
        (lambda lines: [lines[0], changed(lines[1], points=[[1, 1]])], "line 2: it holds figures"),
        (lambda lines: [lines[0], changed(lines[1], costs=None)], "line 2: it is not the record"),
        (lambda lines: [lines[0], *lines], "line 2: it repeats line 1"),
        (lambda lines: lines[1:], "line 1:"),
    ]:
        JOURNAL.write_text(sound)
        damage(edit)
        assert f"{JOURNAL} is damaged at {cause}" in refused(rlgames("compare", "resume=run"))

    JOURNAL.write_text(sound)
    assert "begun without checksums" in succeeds(rlgames("compare", "resume=run"))
    assert JOURNAL.read_text().startswith(sound)
    damage(lambda lines: [lines[0], with_first_game(lines[1], lambda points: -points), *lines[2:]])
    assert "the damage may start earlier" in refused(rlgames("compare", "resume=run"))  # the new lines cover the old
