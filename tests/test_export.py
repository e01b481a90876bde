import re
import subprocess
from pathlib import Path

import pytest

from rlgames.evaluation.match import Match
from rlgames.games.backgammon.dice import DICE
from rlgames.games.backgammon.jellyfish import Record, session_text
from rlgames.games.backgammon.notation import steps_of
from rlgames.players import Pubeval, Random
from rlgames.players.arena import Arena
from rlgames.players.gnubg_process import find_gnubg


def imported(file):
    """What GNU Backgammon says, and each game of its own record: the header and the turns."""
    commands = f"set jacoby off\nimport mat {file}\nsave match saved.sgf\nshow score\n"
    line = [find_gnubg("gnubg"), "--tty", "--quiet", "--no-rc"]
    said = subprocess.run(line, input=commands, capture_output=True, text=True, check=True, timeout=60)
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
    assert rlgames("evaluate", "player=random", "opponent=random", "games=40", "export=games.mat").status == 0
    scores = Match(Arena.prepare("backgammon", []), Random(), Random(), 0, record=True).play_pairs(range(20))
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
    scores = Match(Arena.prepare("backgammon", []), Pubeval(), Random(), 0, record=True).play_pairs(range(1))
    name = "é : 5\n Game 2\n  1) 31: 8/5"
    Path("games.mat").write_text(session_text((name, name), [Record(0, scores.turns[0], int(scores.points[0, 0]))]))
    ((header, turns),) = imported("games.mat")[1]
    assert len(turns) == len(scores.turns[0])
    assert "PW[_5_Game_2_1_31_8_5]PB[_5_Game_2_1_31_8_5_2]" in header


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
    status, _, message = rlgames("evaluate", "player=random", "opponent=random", *words)
    assert (status, cause in message) == (2, True)
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("old.mat", "kept")]
