"""Positions as people paste them, and what is said of the parts that go unused."""

import io
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from rlgames.errors import InputError
from rlgames.games import load_game
from rlgames.games.backgammon import GAME, Position
from rlgames.games.backgammon.dice import roll_of
from rlgames.games.backgammon.formats.identifiers import position_id
from rlgames.games.reading import read_situation
from rlgames.players.gnubg_process import gnubg_command
from tests.support import (
    played_positions,
    result_of,
    rows,
    succeeds,
)

BOARD, MATCH = "sGfwATDgc/ABMA", "cIkaAAAAAAAE"  # after 8/5 6/5, with 6-5 to play
XGID = "XGID=-b----E-C---eE---b-db---B-:0:0:1:65:0:0:0:0:10"
GNUBG = f""" GNU Backgammon  Position ID: {BOARD}
                 Match ID   : {MATCH}
 +13-14-15-16-17-18------19-20-21-22-23-24-+     O: gnubg
 | X           O    |   | O  O           X |     0 points
v|                  |BAR|                  |     (Cube: 1)
 | O           X    |   | X              O |     Rolled 65
 +12-11-10--9--8--7-------6--5--4--3--2--1-+     X: O'Sullivan
Pip counts: O 163, X 167

    1. Cubeful 2-ply    24/13                        Eq.: -0.136
"""
XG = f"""{XGID}

X:Constantinople   O:"Grandmasters" Müller\\
Score is X:0 O:0. Unlimited Game
 +13-14-15-16-17-18------19-20-21-22-23-24-+
 | X           O    |   | O  O           X |
 +12-11-10--9--8--7-------6--5--4--3--2--1-+
Pip count  X: 167  O: 163 X-O: 0-0
Cube: 1
X to play 65

    1. XG Roller++ 24/13                        eq:-0.136
      Player:   46.50% (G:10.27% B:0.41%)

eXtreme Gammon Version: 2.19.211.pre-release, MET: Kazaross XG2
"""
FORMS = [
    GNUBG,
    XG,
    GNUBG + XG,
    XG + GNUBG + GNUBG,
    f"GNUbg ID: {BOARD}:{MATCH}",
    f"GNUBGID={MATCH}:{BOARD}",
    f"Position ID: {BOARD} Match ID: {MATCH}",
    f"Match ID: {MATCH}\nPosition ID: {BOARD}",
    f"Position ID: <tt>{BOARD}</tt> Match ID: <tt>{MATCH}</tt><br/>",
    f"ID de position : {BOARD}\nID de match : {MATCH}",
    f"ポジション ID:{BOARD} マッチ ID:{MATCH}",
    f"{BOARD} {MATCH}",
    f"\ufeff{BOARD}\u200b:{MATCH}",
    f"What would you play in {XGID}?",
    f"XGID: {XGID.removeprefix('XGID=')}.",
    f"{XGID}\nPosition ID: {BOARD}",
]


@pytest.mark.parametrize("space", [" ", "\xa0", "\t"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", " "])
def test_every_form_gives_what_the_bare_id_gives(space, line_end):
    for form in FORMS:
        text = form.replace("\n", line_end).replace(" ", space)
        assert Position.parse(text).id == BOARD, text
        assert GAME.parse(text)[1:] == (roll_of((6, 5)), ""), text


def test_any_position_id_is_found_without_a_label():
    for board in played_positions()[0]:
        assert np.array_equal(GAME.parse(f"Look at ({position_id(board)}), overpositioned").state, board)


@pytest.mark.slow
@pytest.mark.parametrize(
    "text", [GNUBG, XG.replace("\n", "\r\n").replace(" ", "\xa0"), FORMS[4]], ids=["gnu", "xg", "id"]
)
def test_the_command_line_takes_a_pasted_text(rlgames, monkeypatch, text):
    succeeds(rlgames("analyze", "player=pubeval", f"position={BOARD}", "dice=65", "out=bare"))
    succeeds(rlgames("analyze", "player=pubeval", f"position={text}", "out=pasted"))
    succeeds(rlgames("analyze", "-m", "player=pubeval", "seed=0,1", f"position={text}", "out=sweep"))
    for folder in ("pasted", *(path.parent for path in Path("sweep").glob("*/result.json"))):
        assert result_of(folder)["moves"] == result_of("bare")["moves"]
    assert len(list(Path("sweep").glob("*/result.json"))) == 2
    monkeypatch.setattr("sys.stdin", io.StringIO("quit\n"))
    shown = rlgames("play", f"position={text}").out
    assert f"Position ID: {BOARD}" in shown
    assert "you roll 6-5" in shown


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GNUBG + GNUBG.replace(BOARD, "4HPwATDgc/ABMA"), "two different Position IDs"),
        (f"{BOARD} or 4HPwATDgc/ABMA", "two different Position IDs"),
        (GNUBG + GNUBG.replace(MATCH, "cAkAAAAAAAAE"), "two different Match IDs"),
        (XG + XGID.replace(":65:", ":31:"), "two different XGIDs"),
        (XG + "4HPwATDgc/ABMA", "two different boards"),
        (GNUBG + XGID.replace(":65:", ":31:"), "two different rolls"),
        (GNUBG.replace(MATCH, MATCH[:-1]), "Match ID cIkaAAAAAAA has 11 characters"),
        (f"{BOARD}:{MATCH[:5]}", "Match ID cIkaA has 5 characters"),
        (GNUBG.replace(BOARD, BOARD + "A"), "has 15 characters"),
        (GNUBG + XGID[:-14], "XGID is cut short"),
        (XG.replace(":65:", ":655:"), "XGID is cut short"),
        (f"Match ID: {MATCH}", "Match ID alone holds no board"),
        ("Position ID: //////////////", "more than 15"),
        (XG.replace(XGID, ""), "neither a Position ID"),
    ],
    ids=lambda value: value[-24:],
)
def test_an_unclear_text_is_refused_in_one_short_line(text, cause):
    with pytest.raises(InputError, match=cause) as caught:
        Position.parse(text)
    assert len(str(caught.value)) < 250


@pytest.mark.parametrize(
    ("fields", "unused"),
    [
        ("0:0:1:31:0:0:1:0:10", "Jacoby rule is"),
        ("0:0:1:31:0:0:2:0:10", "beaver rule is"),
        ("0:0:1:31:0:0:3:0:10", "Jacoby rule and beaver rule are"),
        ("0:0:1:31:6:2:1:7:10", "match score and Crawford rule are"),
        ("0:0:1:31:0:0:0:0:3", "cube limit is"),
        ("0:0:1:D:0:0:0:0:10", "offered double is"),
        ("0:0:1:B:0:0:2:0:10", "beaver rule and beaver are"),
        ("1:1:1:R:0:0:2:0:10", "cube, beaver rule and raccoon are"),
        ("0:0:1:31:0:0:1", "Jacoby rule is"),
    ],
)
def test_the_unused_parts_of_an_xgid_are_named(fields, unused):
    assert GAME.parse(f"{XGID.partition(':')[0]}:{fields}").ignored.startswith(f"The position's {unused} ignored")


@pytest.mark.slow
@pytest.mark.gnubg
@pytest.mark.parametrize("language", ["C", "de_DE", "es_ES"])
@pytest.mark.parametrize(
    ("commands", "unused"),
    [
        ("set jacoby off; new session; set turn 1; set dice 6 5", ""),
        ("set jacoby on; new session; set turn 1; set dice 6 5", "Jacoby rule is"),
        ("set jacoby off; new session; set turn 1; set cube value 2; set dice 6 5", "cube is"),
        ("set jacoby off; new session; set turn 1; set cube owner 0; set dice 6 5", "cube is"),
        ("set jacoby on; new match 7; set turn 1; set dice 6 5", "match score is"),
        ("new match 7; set score 6 2; set crawford on; set turn 1; set dice 6 5", "match score and Crawford rule are"),
        ("set jacoby off; new session; set turn 1; set dice 6 5; resign 1", "resignation is"),
    ],
)
def test_what_gnu_backgammon_itself_exports(language, commands, unused):
    script = f"set player 0 human; {commands}; export position text shown.txt\n".replace("; ", "\n")
    environment = os.environ | {"LC_ALL": "C.UTF-8", "LANGUAGE": language}
    with gnubg_command() as command:
        subprocess.run(command, input=script.encode(), env=environment, capture_output=True, check=True)
    state, roll, ignored = GAME.parse(Path("shown.txt").read_text(errors="replace"))
    assert (position_id(state), roll) == ("4HPwATDgc/ABMA", roll_of((6, 5)))
    assert ignored.removeprefix("The position's ").partition(" ignored")[0] == unused


def test_every_command_says_what_it_ignores(rlgames, monkeypatch):
    first, second = rows("move_quality")[:2]
    with_jacoby = f"{first['position']}:cIkaAAAAAAAA"
    Path("rows.jsonl").write_text(f"{json.dumps(first | {'position': with_jacoby})}\n{json.dumps(second)}")
    monkeypatch.setattr("sys.stdin", io.StringIO("quit\n"))
    notice = "The position's Jacoby rule is ignored"
    assert notice in succeeds(rlgames("analyze", "player=pubeval", f"position={with_jacoby}"))
    assert notice in succeeds(rlgames("play", f"position={with_jacoby}"))
    assert f"In 1 of 2 rows: {notice}" in succeeds(rlgames("grade", "player=pubeval", "positions=rows.jsonl"))


@pytest.mark.parametrize(
    ("text", "moves", "has_score"),
    [
        *((f"4453 {score}", "4453", True) for score in ("2", "-2", "−2", "0", "8", "11", "-18")),
        ("44\t1\r\n", "44", True),
        ("4 -1", "4", True),
        ("4 4 5 3", "4453", False),
        ("1 2 3", "123", False),
        ("4 4", "44", False),
        ("44 53", "4453", False),
        ("44 12 11 3", "4412113", False),
        ("4453 25", "445325", False),
        ("445 3 2", "44532", False),
    ],
)
def test_pons_score_is_not_a_move(text, moves, has_score):
    game = load_game("connect_four")
    state, _, ignored = read_situation(game, text)
    assert state.tolist() == read_situation(game, moves).state.tolist()
    assert ("score" in ignored) == has_score, ignored


@pytest.mark.parametrize("text", ["1 2", "6 1", "4453 2 1234 567", "4453 2\n445 1", "44 -3 -3 -2 1 -2 -3 -3"])
def test_moves_that_may_hold_a_score_are_refused(text):
    with pytest.raises(InputError, match="ambiguous"):
        read_situation(load_game("connect_four"), text)


def test_only_connect_four_has_pons_scores():
    game = load_game("tic_tac_toe")
    assert read_situation(game, "15 2").state.tolist() == read_situation(game, "152").state.tolist()


def test_commands_read_pons_lines(rlgames):
    words = ("game=connect_four", "player=mcts", "player.simulations=50")
    assert "Pons' score, and ignored" in succeeds(rlgames("analyze", *words, "position=4453 -2", "out=scored"))
    assert "ignored" not in succeeds(rlgames("analyze", *words, "position=4453", "out=bare"))
    assert result_of("scored")["moves"] == result_of("bare")["moves"]

    Path("rows.jsonl").write_text(json.dumps({"moves": "11111 1", "scores": [1] * 7}))
    assert "In 1 of 1 rows: The number after" in succeeds(rlgames("grade", *words, "positions=rows.jsonl"))
    Path("pons.txt").write_text("4453 2\n")
    assert "needs a score for each move" in rlgames("grade", *words, "positions=pons.txt").err
