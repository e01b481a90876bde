import errno
import json
import os
import re
import subprocess
import tracemalloc
from pathlib import Path

import pytest

from rlgames import api
from rlgames.evaluation.matches.play import Match
from rlgames.games.backgammon import GAME
from rlgames.games.backgammon.dice import DICE
from rlgames.games.backgammon.formats.jellyfish import session_lines
from rlgames.games.backgammon.formats.notation import steps_of
from rlgames.games.records import Record
from rlgames.players import Pubeval, Random
from rlgames.players.gnubg_process import gnubg_command
from rlgames.players.loaded import LoadedPlayers
from rlgames.reporting.terminal import Terminal
from tests.stopping import stopped_after
from tests.support import fails, refused, result_of, succeeds

SHORT = ("evaluate", "player=random", "games=4")


def imported(file):
    """What GNU Backgammon says, and each game of its own record: the header and the turns."""
    commands = f"set jacoby off\nimport mat {file}\nsave match saved.sgf\nshow score\n"
    with gnubg_command() as command:
        said = subprocess.run(command, input=commands, capture_output=True, text=True, check=True, timeout=60)
    games = Path("saved.sgf").read_text().split("(;")[1:]
    return said.stdout + said.stderr, [(game, re.findall(r";([WB])\[(\d)(\d)([a-z]*)\]", game)) for game in games]


def slots(letters, colour):
    """SGF's letters are points from Black's 24, and then y for the bar and z for off."""
    return [
        {"y": 25, "z": 0}.get(letter, 24 - (ord(letter) - 97) if colour == "B" else ord(letter) - 96)
        for letter in letters
    ]


@pytest.mark.gnubg
def test_gnu_backgammon_imports_the_same_moves_and_points(rlgames):
    succeeds(rlgames("evaluate", "player=random", "opponent=random", "games=40", "export=games.mat"))
    scores = Match(LoadedPlayers.prepare("backgammon", []), Random(), Random(), 0, record=True).play_pairs(range(20))
    said, games = imported("games.mat")
    assert not re.search(r"(?i)warning|error|illegal|invalid|unrecogni", said)
    assert set(scores.points.ravel()) == {-3, -2, -1, 1, 2, 3}
    for number, ((header, theirs), ours, points) in enumerate(
        zip(games, scores.turns, scores.points.ravel(), strict=True)
    ):
        assert f"RE[{'W' if points > 0 else 'B'}+{abs(points)}]" in header
        assert "Jacoby" not in header
        assert theirs[0][0] == "WB"[number % 2]
        for (colour, *dice, letters), (roll, move) in zip(theirs, ours, strict=True):
            read = slots(letters, colour)
            assert sorted(map(int, dice)) == sorted(DICE[roll])
            assert sorted(zip(read[::2], read[1::2], strict=True)) == sorted(steps_of(move))


@pytest.mark.gnubg
def test_a_name_stays_a_name():
    scores = Match(LoadedPlayers.prepare("backgammon", []), Pubeval(), Random(), 0, record=True).play_pairs(range(1))
    name = "é : 5\n Game 2\n  1) 31: 8/5 !!!!"
    lines = list(session_lines((name, name), [Record(0, scores.turns[0], int(scores.points[0, 0]))]))
    Path("games.mat").write_text("\n".join(lines) + "\n")
    ((header, turns),) = imported("games.mat")[1]
    assert len(turns) == len(scores.turns[0])
    assert "PW[_5_Game_2_1_31_8_5_]PB[_5_Game_2_1_31_8_5__2]" in header
    assert f"; _5_Game_2_1_31_8_5_ stands for {json.dumps(name)}" in lines


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("export=old.mat",), "never overwrites"),
        (("export=nowhere/new.mat",), "nowhere is not a folder"),
        (("export=new.txt",), ".mat"),
        (("export=new.mat", "game=connect_four"), "only backgammon"),
        (("export=new.mat", "games=1e6"), "at most 100,000"),
    ],
)
def test_export_is_refused_before_any_game(rlgames, words, cause):
    Path("old.mat").write_text("kept")
    assert cause in refused(rlgames("evaluate", "player=random", "opponent=random", *words))
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("old.mat", "kept")]


@pytest.mark.gnubg
def test_gnu_backgammon_imports_cut_off_games_as_unfinished(rlgames, monkeypatch):
    monkeypatch.setitem(vars(GAME), "max_turns", 55)
    assert "and no result" in succeeds(rlgames("evaluate", "player=pubeval", "games=20", "export=games.mat"))
    scores = Match(LoadedPlayers.prepare("backgammon", []), Pubeval(), Pubeval(), 0, record=True).play_pairs(range(10))
    said, games = imported("games.mat")
    assert not re.search(r"(?i)warning|error|illegal|invalid|unrecogni", said)
    assert 0 < scores.cut_off < 20
    expected = [(len(turns), bool(points)) for turns, points in zip(scores.turns, scores.points.ravel(), strict=True)]
    assert [(len(turns), "RE[" in header) for header, turns in games] == expected


def without_hard_links(*_):
    raise OSError(errno.EPERM, os.strerror(errno.EPERM))


@pytest.mark.slow
@pytest.mark.parametrize("link", [os.link, without_hard_links])
@pytest.mark.parametrize(("name", "spare"), [("new.mat", "run/games.mat"), ("run/games.mat", "run/games_2.mat")])
def test_a_file_that_appears_at_the_last_moment_is_kept_and_so_are_the_games(rlgames, monkeypatch, link, name, spare):
    def link_too_late(source, target):
        Path(name).write_text("kept")
        link(source, target)

    monkeypatch.setattr(os, "link", link)
    succeeds(rlgames(*SHORT, "export=expected.mat"))
    monkeypatch.setattr(os, "link", link_too_late)
    message = fails(outcome := rlgames(*SHORT, f"export={name}", "out=run"))
    assert f"{name} appeared" in message
    assert f"The games are in {spare}" in message
    assert (Path(name).read_text(), Path(spare).read_text()) == ("kept", Path("expected.mat").read_text())
    assert result_of("run")["export_diverted_to"] == spare
    assert "points per game" in outcome.out
    assert f"written to {spare}" in succeeds(rlgames("evaluate", "resume=run"))
    assert {path.name for path in Path().rglob(".*")} <= {".lock"}


def test_games_outlive_the_folder_that_they_were_meant_for(rlgames):
    Path("away").mkdir()
    for out in ("run", "renamed"):
        with stopped_after(0):
            rlgames(*SHORT, "export=away/new.mat", f"out={out}")
    Path("away").rmdir()
    message = fails(rlgames("evaluate", "resume=run"))
    assert "away/new.mat cannot be written" in message
    assert "are in run/games.mat" in message
    assert "never overwrites" in refused(rlgames("evaluate", "resume=renamed", "export=run/games.mat"))
    succeeds(rlgames("evaluate", "resume=renamed", "export=here.mat"))
    assert Path("here.mat").read_text() == Path("run/games.mat").read_text()
    assert "written to here.mat" in succeeds(rlgames("evaluate", "resume=renamed"))


@pytest.mark.slow
def test_export_keeps_no_games_in_memory(monkeypatch):
    monkeypatch.setattr(Random, "chunk_size", 4)

    def peak(games):
        settings = api.EvaluateSettings(player=Random(), games=games, threads=1, export=f"{games}.mat")
        tracemalloc.start()
        try:
            api.evaluate(settings, quiet=True)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    api.evaluate(api.EvaluateSettings(player=Random(), games=2, export="compiled.mat"), quiet=True)
    assert (peak(400) - peak(100)) / 300 < 2000  # a game's moves take over 4,000 bytes


@pytest.mark.parametrize(
    ("words", "files"),
    [
        ((*SHORT, "export=run/new.mat"), {"new.mat", "result.json"}),
        (("compare", "plies=0", "games=2"), {"table.md", "rows.csv", "differences.csv", "strength.png", "result.json"}),
    ],
)
def test_all_files_are_written_before_a_result_is_shown(rlgames, monkeypatch, words, files):
    def closed(*_):
        raise BrokenPipeError

    monkeypatch.setattr(Terminal, "table", closed)
    rlgames(*words, "out=run")
    assert files <= {path.name for path in Path("run").iterdir()}
