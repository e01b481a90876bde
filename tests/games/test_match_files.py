"""Reading people's match files."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rlgames.errors import InputError
from rlgames.evaluation.matches.play import Match
from rlgames.games import load_game
from rlgames.games.backgammon import GAME
from rlgames.games.backgammon.formats import match_files as finding
from rlgames.games.backgammon.formats.identifiers import position_id
from rlgames.games.backgammon.formats.jellyfish import session_lines
from rlgames.games.backgammon.formats.match_files import MatchFile, match_files, read_transcript
from rlgames.games.backgammon.formats.match_text import read_match_text
from rlgames.games.backgammon.formats.replay import replay
from rlgames.games.backgammon.formats.sgf import read_sgf
from rlgames.games.backgammon.formats.xg import read_xg
from rlgames.games.stakes import MINE, THEIRS, Stakes
from rlgames.players import Network, Random
from rlgames.players.gnubg_process import gnubg_command
from rlgames.players.loaded import LoadedPlayers
from rlgames.search.cube.match_equities import match_equities
from tests.games import xg_files
from tests.support import ROOT, succeeds

SAMPLES = ROOT / "tests/data/match_files"
MATCH = """; [Site "Kitchen table"]

 5 point match

 Game 1
 Ann : 0                         Bjørn Dahl : 0
  1)                             31: 24/23 13/10
  2) 55: 8/3 8/3 6/1* 6/1        66:
  3)  Doubles => 2                Takes
  4) 21: 24/22 24/23             43: 25/21 23/20
  5) 61: 13/7 8/7                 Doubles => 4
  6)  Drops                       Wins 2 points

 Game 2
 Ann : 0                         Bjørn Dahl : 2
  1) 65: 24/18 18/13             42: 8/4 6/4
  2) 33: 13/10 13/10 6/3 6/3     52: ???
      Wins 1 point
"""
SGF = """(;FF[4]GM[6]CA[UTF-8]AP[GNU Backgammon:1.07]MI[length:5][game:0][ws:0][bs:0]
PW[Ann]PB[Bjørn Dahl]RU[Crawford]RE[B+2];B[31ablo];W[55hchcfafa]C[a \\] remark];B[66];W[double];B[take];W[21xvxw]
;B[43ydbe];W[61mghg];B[double];W[drop])
(;FF[4]GM[6]MI[length:5][game:1][ws:0][bs:2]PW[Ann]PB[Bjørn Dahl]RU[Crawford]RE[W+1R]
;W[65xrrm];B[42qusu];W[33mjmjfcfc];PL[B]DI[52])
"""
GALAXY = (SAMPLES / "galaxy_money.txt").read_text()  # ann wins a gammon, with no double
MIRROR = str.maketrans("abcdefghijklmnopqrstuvwx", "xwvutsrqponmlkjihgfedcba")
SHORT = "{} point match\n Game 1\n ann : 0        bob : 0\n  1) 31: 8/5 6/5        52: 13/8 13/11\n{}"


def read(text, jacoby=None, game=GAME):
    return replay(read_sgf(text) if text.startswith("(;") else read_match_text(text), game, jacoby)


def read_file(path, game=GAME, megabytes=None):
    return replay(read_transcript(MatchFile(str(path), False), megabytes), game)


def read_records(*records):
    return replay(read_xg(xg_files.xg_file(records), 100), GAME)


def facts(match):
    turns = [(t.side, t.event, t.move, t.stakes, t.is_doubled, t.is_taken) for game in match.games for t in game.turns]
    return match.names, match.length, match.rolls, match.score, turns, match.notes


def test_a_match_is_read():
    match = read(MATCH)
    assert (match.names, match.length, match.rolls, match.score, match.notes) == (
        ("Ann", "Bjørn Dahl"),
        5,
        9,
        (1, 2),
        [],
    )
    doubles = [(t.side, t.stakes, t.is_taken) for t in match.games[0].turns if t.is_doubled]
    assert doubles == [(0, Stakes(1, 0, 5, 5), True), (1, Stakes(2, MINE, 5, 5), False)]
    assert match.games[0].turns[3].stakes_of_move == Stakes(2, THEIRS, 5, 5)


@pytest.mark.parametrize(
    "changes",
    [
        {"\n": "\r\n"},
        {"\n": "\r"},
        {"\n": "   \n\n"},
        {"8/3 8/3 6/1* 6/1": "8/3(2) 6/1*(2)", "25/21": "Bar/21", "24/18 18/13": "24/13", "66:": "66: Cannot Move"},
        {"6/1*": "6/1", "31:": "13:", " : ": ": ", "???": "????"},
        {"52: ???": "52:"},
        {"Drops                       Wins": "Drops\n  7)\n                                  Wins"},
        {"      Wins 1 point": "  3)  Wins 1 point\n  4)"},
        {"52: ???": " Losses 1 point", "33: 13/10 13/10 6/3 6/3": "33: 13/10 13/10 6/3 6/3  52:\n  3)" + " " * 20},
        {"Takes\n": "Takes   "},
        {"Takes": "ACCEPTS", "Drops": "passes", "Game": "GAME"},
        {"  ": " "},
        {"        ": "\t"},
        {" ": "\xa0"},
        {"Game 2\n": "Game 2\n; a remark\n", "Wins 1 point\n": "Wins 1 point\nThanks for the game\n"},
        {"52: ???": "00: ????"},
        {"52: ???": "Resigned Game"},
        {"52: ???": "Resign normal"},
        {"66:": "66: 0/0"},
    ],
)
def test_each_way_of_writing_gives_the_same_match(changes):
    text = MATCH
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    wanted = MATCH if "52:" in text else MATCH.replace("52: ???", "")
    assert facts(read(text)) == facts(read(wanted))


@pytest.mark.parametrize(
    ("file", "names", "length", "rolls", "score", "notes"),
    [
        ("wrong_winner.txt", ("ann", "bob"), 1, 3, (1, 0), 0),
        ("galaxy_money.txt", ("ann", "bob"), 0, 53, (1, 0), 1),
        ("cubeless_match.mat", ("ann", "bob"), 11, 5, (1, 0), 0),
        ("beaver_dropped.mat", ("ann", "bob"), 0, 1, (2, 0), 2),
        ("long_names.mat", ("Annabelle Smith, Carl Jones", "Dora"), 3, 2, (1, 0), 0),
        ("gnubg.sgf", ("ann", "bob"), 3, 2, (1, 0), 0),
        ("set_pos.mat", ("ann", "bob"), 5, 4, (1, 0), 0),
        ("windows_1252.mat", ("Zoë Müller", "Søren"), 5, 4, (1, 0), 0),
        ("windows_1251.mat", ("Иван", "Олег"), 3, 4, (1, 0), 0),
    ],
)
def test_files_in_the_forms_of_other_programs(file, names, length, rolls, score, notes):
    match = read_file(SAMPLES / file)
    assert (match.names, match.length, match.rolls, match.score) == (names, length, rolls, score)
    assert len(match.notes) == notes, match.notes
    assert sum(turn.move is not None for turn in match.games[0].turns) == rolls


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("text", [MATCH, SGF], ids=["mat", "sgf"])
def test_any_usual_encoding_is_read(text, encoding):
    Path("match.txt").write_bytes(text.encode(encoding))
    assert facts(read_file("match.txt")) == facts(read(MATCH))


def test_an_accent_is_the_same_however_it_is_stored():
    assert read(MATCH.replace("Ann", "Zoe\u0308")).names[0] == "Zoë"


def test_names_that_touch_are_parted_as_in_the_first_game():
    text = MATCH.replace("Bjørn Dahl", "7up").replace("Ann : 0" + " " * 25, "Ann : 0")
    match = read(text.replace("Ann : 07up : 2", "Ann : 17up : 2"))
    assert (match.names, match.games[1].stakes.away) == (("Ann", "7up"), 4)


@pytest.mark.parametrize(
    ("old", "new", "note", "score"),
    [
        ("24/22 24/23", "24/22 13/9", "Line 10: Ann's play 21: 24/22 13/9 is illegal", (1, 2)),
        ("24/22 24/23", "24/22 7/6", "the rest of this game is not judged", (1, 2)),
        ("24/22 24/23", "", "a move was possible", (1, 2)),
        ("24/22 24/23", "???", "not known", (1, 2)),
        ("Wins 1 point", "", "unfinished", (0, 2)),
        ("Wins 1 point", "Wins 4000 point", "counts as a single game", (1, 2)),
        ("Dahl : 2", "Dahl : 3", "The file's score is used", (1, 3)),
        ("Doubles => 4", "Doubles => 8", "the cube was on 4, not 2", (1, 2)),
        ("Game 2\n", "Game 2\n; Set Pos=?\n", "does not give the board", (1, 2)),
        ("Game 2\n", "Game 2\n; Set Pos=-b----O-C---eE---c-e----B-/0\n", "set up is impossible", (1, 2)),
        ("  2) 33:", "      Wins 1 point\n  2) 33:", "goes on after a result", (1, 2)),
        ('Site "Kitchen table', 'CubeLimit "2', "passes the file's cube limit of 2", (1, 2)),
        ("Takes", "Doubles => 4\n  4)  Takes", "a beaver puts the cube on 4", (1, 2)),
        ("Takes", "Beavers => 4", "a beaver puts the cube on 4", (1, 2)),
    ],
)
def test_what_is_out_of_the_ordinary_is_noted_and_the_rest_is_read(old, new, note, score):
    match = read(MATCH.replace(old, new))
    assert note in " ".join(match.notes)
    assert (len(match.games), match.rolls, match.score) == (2, 9, score)


@pytest.mark.parametrize(
    ("length", "ending", "score", "note"),
    [
        (5, " Losses 1 point\n\n      Wins 1 point", (1, 0), None),
        (5, " Losses 2 point\n\n                        Wins 2 point", (0, 2), None),
        (5, " Losses 1 point         Wins 1 point", (0, 1), None),
        (5, "  2)  Losses 2 point", (0, 2), None),
        (5, " Losses 1 point", (0, 0), "unfinished"),
        (5, "  2)  Losses 1 point\n      Wins 1 point", (1, 0), "has ann both win and lose. The game counts for ann"),
        (5, "  2)  Resigns\n      Wins 1 point", (0, 1), "has ann both win and lose. The game counts for bob"),
        (5, "  2)  Resigns           Rejects\n  3) 42: 8/4 6/4\n      Wins 1 point", (1, 0), None),
        (5, "      Wins 1 point and the match", (1, 0), "ann needs more points"),
        (5, "      Wins 5 points and the match", (5, 0), None),
        (5, "      Wins 9 points and the match", (5, 0), "It counts as the whole match"),
        (5, "      Wins 0 points", (1, 0), "It counts as a single game"),
        (5, "  2)  Doubles => 2      Takes\n      Wins 3 points", (3, 0), "It counts as the file says"),
        (3, "  2)  Doubles => 2      Takes\n      Wins 3 points and the match", (4, 0), None),
        (5, "  2)  Doubles => 2      Drops\n                   Wins 1 point", (1, 0), "gives this game to bob"),
        (5, "  2)  Doubles => 2      Drops\n      Wins 2 points", (2, 0), "gives 2 points, where the moves"),
        (5, "  2)  Doubles => 2      Drops\n      Wins 400 points", (1, 0), "It counts as 1 point"),
        (0, "  2)  Doubles => 2      Beavers => 4\n  3)  Drops", (0, 2), "beaver"),
        (0, "  2)  Doubles => 2      Beavers => 4\n  3)  Raccoons => 8      Drops", (4, 0), "cube on 8"),
        (0, "  2)  Doubles           Doubles\n  3)  Doubles        Takes\n      Wins 16", (16, 0), "cube on 8"),
    ],
)
def test_a_files_own_result_is_never_overruled_in_silence(length, ending, score, note):
    match = read(SHORT.format(length, ending), jacoby=False)
    assert match.score == score
    assert note in match.notes[-1] if note else match.notes == []


@pytest.mark.parametrize(("gain", "jacoby"), [(1, True), (2, False)])
def test_the_score_shows_the_jacoby_rule_where_gnu_backgammon_writes_a_gammons_full_points(gain, jacoby):
    text = GALAXY.replace("16 point", "0 point").replace("Wins 1", "Wins 2")
    names = read(text).names
    match = read(f"{text}\n Game 2\n {names[0]} : {gain}{' ' * 25}{names[1]} : 0\n  1) 31: 8/5 6/5\n")
    assert (match.games[0].stakes.jacoby, match.games[0].points, match.score) == (jacoby, gain, (gain, 0))
    assert not [note for note in match.notes if "score" in note or "the file gives" in note]


@pytest.mark.parametrize(
    ("changes", "jacoby", "stakes", "points", "note"),
    [
        ({}, None, Stakes(jacoby=True), 1, "money play with the Jacoby rule"),
        ({}, True, Stakes(jacoby=True), 1, "read as money play"),
        ({}, False, Stakes(), 2, "the file gives 1 point, where"),
        ({"Wins 1": "Wins 2"}, None, Stakes(1, 0, 16, 16), 2, "read as a match, since a gammon counts"),
        ({"Wins 1": "Wins 2"}, True, Stakes(jacoby=True), 1, "the file gives 2 points, where"),
        ({"BackgammonGalaxy": "Club"}, True, Stakes(1, 0, 16, 16), 1, "It counts as the file says"),
        ({"16 point": "1 point"}, None, Stakes(1, 0, 1, 1), 2, None),
        ({"16 point": "0 point"}, None, Stakes(jacoby=True), 1, "names no Jacoby rule, and is judged with the rule"),
        ({"16 point": "0 point", "Wins 1": "Wins 2"}, None, Stakes(), 2, "without the Jacoby rule"),
        ({"16 point": "0 point", "Wins 1": "Wins 2", " 27) 21: 1/0": ""}, None, Stakes(), 2, "without the Jacoby"),
        ({"16 point": "0 point", "Crawford": "Jacoby"}, None, Stakes(jacoby=True), 1, None),
        ({"16 point": "0 point", "Crawford": "Jacoby", "Wins 1": "Wins 2"}, False, Stakes(), 2, None),
        ({"16 point": "0 point", "1024": "1", "Wins 1": "Wins 2"}, None, Stakes(crawford=True), 2, None),
    ],
)
def test_money_play_has_the_jacoby_rule_unless_the_file_or_the_user_says_otherwise(
    changes, jacoby, stakes, points, note
):
    text = GALAXY
    for old, new in changes.items():
        text = text.replace(old, new)
    match = read(text, jacoby)
    assert (match.length, match.games[0].turns[0].stakes) == (stakes.away, stakes)
    assert match.score == (points, 0)
    assert note in match.notes[-1] if note else match.notes == []


def test_galaxys_money_game_is_known_after_another_program_has_saved_it():
    match = read("(;GM[6]MI[length:16]PC[BackgammonGalaxy]RU[Crawford]RE[W+1R];W[31hefe])")
    assert (match.length, match.games[0].stakes) == (0, Stakes(jacoby=True))


def test_nobody_may_double_a_cube_at_the_files_limit():
    assert not any(turn.stakes.may_double for turn in read_file(SAMPLES / "cubeless_match.mat").games[0].turns)
    text = '; [CubeLimit "2"]\n' + SHORT.format(9, "  2)  Doubles => 2     Takes\n  3) 42: 8/4 6/4     61: 13/7 8/7")
    assert [turn.stakes.may_double for turn in read(text).games[0].turns] == [True, True, True, False]


@pytest.mark.parametrize(
    "text",
    [
        SHORT.format(5, "").replace("  1) 31: 8/5 6/5        52: 13/8 13/11", "; Set Pos=aB--A-------------------c-/1")
        + "  1)                  63: 25/19 19/16",
        "(;GM[6]MI[length:5]PW[ann]PB[bob];CP[b];CV[2];PL[B]AE[a:y]AW[a][a][d]AB[x][x][x][y];B[63yffi])",
    ],
    ids=["mat", "sgf"],
)
def test_play_begins_from_a_board_that_is_set_up(text):
    match = read(text)
    (turn,) = match.games[0].turns
    assert (turn.side, turn.stakes, turn.is_opening) == (1, Stakes(2, MINE, 5, 5), False)
    assert {slot: count for slot, count in enumerate(turn.after) if count} == {
        0: 11,
        1: 3,
        16: 1,
        21: -1,
        24: -2,
        27: -12,
    }
    assert "the cube is set to 2, owned by bob" in " ".join(match.notes)


@pytest.mark.parametrize("is_movers_view", [True, False])
def test_an_illegal_play_may_be_given_as_the_board_after_it(is_movers_view):
    wanted = read(MATCH.replace("24/22 24/23", "24/22 13/9")).games[0].turns
    board, names = (wanted[3].after, "Ann;Bjørn Dahl") if is_movers_view else (wanted[4].state, "Bjørn Dahl;Ann")
    fields = ";".join(map(str, [board[26], *board[1:26]]))
    match = read(MATCH.replace("24/22 24/23", f"Illegal play (5;0;1;0;0;{names};0;0;0;2;1;{fields};4;3;)"))
    assert match.notes == ["Line 10: Ann's play is marked as illegal."]
    assert [turn.move for turn in match.games[0].turns] == [turn.move for turn in wanted]


def test_a_missing_turn_is_noted():
    assert read(MATCH.replace("43: 25/21 23/20", "")).notes == [
        "Line 11: a turn of Bjørn Dahl is missing before this one."
    ]


def test_play_goes_on_from_an_illegal_move():
    turns = read(MATCH.replace("24/22 24/23", "24/22 13/9")).games[0].turns
    assert turns[3].move is None
    assert turns[5].state[9] == 1
    assert turns[5].move is not None


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("21: 24/22", "27: 24/22", "line 10: dice"),
        ("24/22", "24/x", "line 10: '24/x' is not a move"),
        ("24/22", "42/22", "line 10: there is no point 42"),
        (" Takes", "", "line 10: a roll comes before"),
        ("Doubles => 2", "Dances", "line 9: 'Dances'"),
        ("Ann : 0  ", "Ann ", "line 6"),
        ("5 point match", "", "line 5"),
        ("5 point match", "27 point match", "the most is 25"),
        ("5 point match", "2 point match", "line 15: a game begins at 0-2"),
        ("Wins 1 point", "Wins 1 point\n 3 point match", "line 19: a second match"),
        ('Site "Kitchen table', 'Variation "NackGammon', "NackGammon"),
        (MATCH, "", "no game"),
    ],
)
def test_a_file_that_cannot_be_read_gets_its_line_and_cause(old, new, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read(MATCH.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("21xvxw", "27xvxw", "game 1: '27xvxw' is neither a roll nor a cube action"),
        (";B[take]", "", "game 1, move 5: a roll comes before"),
        (";B[66]", ";CV[3];B[66]", "game 1, move 3: no cube shows 3"),
        ("DI[52])", "DI[52", "cut short"),
        ("GM[6]CA", "GM[1]CA", "another game"),
        ("length:5][game:1", "length:7][game:1", "game 2: its length or its rules"),
        ("RU[Crawford]", "RU[Crawford:Nackgammon]", "its variation is 'nackgammon'"),
    ],
)
def test_an_sgf_file_that_cannot_be_read_gets_its_place_and_cause(old, new, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read(SGF.replace(old, new))


@pytest.mark.parametrize(("rules", "is_crawford"), [("Crawford:CrawfordGame", True), ("Crawford", False)])
def test_a_file_that_begins_late_in_a_match_says_if_it_is_the_crawford_game(rules, is_crawford):
    match = read(f"(;GM[6]MI[length:5][ws:4][bs:1]RU[{rules}];W[31hefe])")
    assert match.games[0].stakes == Stakes(1, 0, 1, 4, is_crawford)


def test_hypergammon_is_read_only_with_as_many_checkers():
    text = "(;GM[6]RU[Hypergammon2];W[31xt])"
    assert read(text, game=load_game("hypergammon_2")).games[0].turns[0].move is not None
    with pytest.raises(InputError, match="its variation is 'hypergammon2', and the key game is hypergammon"):
        read(text, game=load_game("hypergammon"))


def test_one_match_reads_alike_in_every_format():
    match = read(MATCH)
    Path("match.xg").write_bytes(xg_files.xg_file(xg_files.records_of(match)))
    swapped = re.sub(r"\b(P?)([WB])(?=[\[+])", lambda found: found[1] + "BW"[found[2] == "B"], SGF)
    swapped = re.sub(r"(?<=\[\d\d)[a-z]+", lambda found: found[0].translate(MIRROR), swapped)
    assert facts(read_file("match.xg")) == facts(read(SGF)) == facts(match)
    assert read_file("match.xg").identity == read(SGF).identity == read(swapped).identity == match.identity
    for other in (
        MATCH.replace("Ann", "Bea"),
        MATCH.replace("5 point", "7 point"),
        MATCH.replace("42: 8/4 6/4", "42: 8/2"),
    ):
        assert read(other).identity != match.identity


def test_xg_has_beavers_automatic_doubles_and_any_names():
    names, board = ("Zoë 🎲", "Олег"), GAME.start
    match = read_records(
        xg_files.header(names, xg_files.MONEY, jacoby=True),
        xg_files.game_header(automatic_doubles=1),
        xg_files.move(0, board, (3, 1), [(8, 5), (6, 5)]),
        xg_files.cube(1, read(SHORT.format(0, "")).games[0].turns[0].after, answers=[2, 0]),
        xg_files.footer(4),
    )
    assert (match.names, match.length, match.score) == (names, 0, (4, 0))
    assert match.games[0].turns[1].stakes == Stakes(2, jacoby=True)
    assert [note.partition(" the cube")[0] for note in match.notes] == [
        "Game 1, move 1:",
        "Game 1, move 3: a beaver puts",
    ]


def test_xg_goes_on_from_its_own_board_after_a_play_that_cannot_be_followed():
    records = xg_files.records_of(wanted := read(MATCH))
    records[3] = xg_files.move(1, GAME.start, (3, 1), [(20, 17), (20, 19)])
    match = read_records(*records)
    assert [position_id(turn.state) for turn in match.games[0].turns] == [
        position_id(turn.state) for turn in wanted.games[0].turns
    ]
    assert match.notes[-1] == "Game 1, move 2: play goes on from a board that the file sets up."


def test_an_xg_file_is_refused_if_it_unpacks_to_too_much_or_its_package_is_missing(monkeypatch):
    Path("big.xg").write_bytes(xg_files.xg_file([xg_files.header(("a", "b"), 1), bytes(2**21)]))
    with pytest.raises(InputError, match="it unpacks to over 1 MB"):
        read_file("big.xg", megabytes=1)
    monkeypatch.setitem(sys.modules, "xgparse.xgstruct", None)
    with pytest.raises(InputError, match="pip install xgparse"):
        read_file("big.xg")


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("a.xgp", b"RGMH", "one position of eXtreme Gammon"),
        ("a.BGF", b'{"format":"BGF"}\n\x1f\x8b\x08\x00', "BGBlitz. Export it"),
        ("a.tmg", b"MatchID: 1\nGame 1: 0-0\n", "TrueMoneyGames. Open it in GNU Backgammon"),
        ("a.gam", b" ann      bob\n  1) 31: 8/5 6/5\n", "a game of Jellyfish"),
        ("a.sgg", b"ann vs. bob\nGame 1. 0-0/7\n", "GamesGrid"),
        ("a.zip", b"PK\x03\x04", "Unpack it"),
        ("a.dat", b"PK\x03\x04", "Unpack it"),
        ("a.txt", b"Score is 0-0 in a 5 point match.\n", "FIBS"),
        ("a.txt", b"7;0;0;1;0;ann;bob;0;0;0;1;0;" + b"0;" * 28, "Snowie"),
        ("a.txt", b"XGID=-b----E-C---eE---c-e----B-:0:0:1:00:0:0:0:0:10", "positions or an analysis"),
        ("a.xg", b"RGMH" + bytes(99), "cut short or damaged"),
        ("a.mat", b"", "holds no game"),
    ],
)
def test_any_other_format_is_named_with_what_to_do(name, content, advice):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=advice):
        read_file(name)


def test_folders_are_searched_in_order_for_each_file_once(monkeypatch):
    for name in ("m/b/x.sgf", "m/match_10.mat", "m/match_2.mat", "m/._match_2.mat", "m/.git/y.mat"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    found = [(Path(name).as_posix(), is_from_folder) for name, is_from_folder in match_files(["m", "m/b/../b/x.sgf"])]
    assert found == [("m/match_2.mat", True), ("m/match_10.mat", True), ("m/b/x.sgf", False)]
    monkeypatch.setattr(finding, "MOST_FILES", 2)
    with pytest.raises(InputError, match="with m there are over 2"):
        match_files(["m"])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_unread():
    os.mkfifo("pipe.mat")
    with pytest.raises(InputError, match="not a regular file"):
        read_file("pipe.mat")


def damaged(text, extras):
    """With up to three of its words, gaps or signs replaced by others."""
    pieces = re.findall(r"\s+|\w+|.", text)
    changes = st.dictionaries(
        st.integers(0, len(pieces) - 1), st.sampled_from(sorted({*pieces, *extras})) | st.text(max_size=3), max_size=3
    )
    return changes.map(lambda new: "".join(new.get(place, piece) for place, piece in enumerate(pieces)))


def assert_read_soundly_or_refused(reading):
    with suppress(InputError):
        match = reading()
        assert min(match.score) >= 0
        for turn in (turn for game in match.games for turn in game.turns):
            assert GAME.are_possible(turn.state[None]).all()
            assert turn.stakes.cube.bit_count() == 1
            assert (min(turn.stakes.away, turn.stakes.opponent_away) > 0) == bool(match.length)


@settings(max_examples=400)
@given(
    damaged(MATCH, ["", "0", "9" * 30, "Resigns", "Beavers", "Losses", "\n; Set Pos=aB--A-------------------c-/-1\n"])
    | damaged(SGF, ["", "9" * 30, ";AE[a:y]AW[a]AB[y];", ";CV[2]CP[w];", "double", "(;", "RE[B+0]"])
)
def test_a_damaged_text_is_read_or_refused(text):
    assert_read_soundly_or_refused(lambda: read(text))


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(0, 25), st.integers(8, 135), st.integers(0, 255)), max_size=4))
def test_damaged_xg_records_are_read_or_refused(changes):
    records = [bytearray(each) for each in xg_files.records_of(read(MATCH))]
    for record, offset, byte in changes:
        records[record % len(records)][offset] = byte
    assert_read_soundly_or_refused(lambda: read_records(*records))


@given(st.sampled_from([b"", b"RGMH", b"(;GM[6]", b"3 point match\nGame 1\n", "xg"]), st.binary(max_size=60))
def test_any_bytes_are_read_or_refused(start, end):
    if start == "xg":  # the end of a sound file, which is its archive's trailer, is overwritten
        start = xg_files.xg_file(xg_files.records_of(read(MATCH)))[: -len(end) or None]
    Path("any").write_bytes(start + end)
    assert_read_soundly_or_refused(lambda: read_file("any"))


@cache
def arena_of(*players):
    return LoadedPlayers.prepare(GAME, players).with_cube(match_equities(None))


@settings(max_examples=12)
@given(
    st.integers(0, 2**31),
    st.sampled_from([Stakes(), Stakes(jacoby=True), Stakes(1, 0, 1, 1), Stakes(1, 0, 5, 5)]),
    st.sampled_from([Network("best"), Random()]),
    st.text(max_size=40),
)
def test_whatever_is_exported_is_read_back(seed, stakes, opponent, name):
    players = Network("novice"), opponent
    series = Match(arena_of(*players), *players, seed, record=True, stakes=stakes).play_pairs(range(2))
    for games in series.cube.records if stakes.away else [[each for (each,) in series.cube.records]]:
        match = read("\n".join(session_lines((name, "c"), games, stakes)))
        assert (match.length, match.notes, match.games[0].stakes) == (stakes.away, [], stakes)
        assert match.rolls == sum(len(game.turns) for game in games)
        for found, game in zip(match.games, games, strict=True):
            assert (found.points, found.turns[0].side) == (game.points, game.starter)
            assert [(turn.event, turn.move) for turn in found.turns if turn.event is not None] == game.turns
            assert tuple(turn.number for turn in found.turns if turn.is_doubled) == game.doubles
        assert facts(read_records(*xg_files.records_of(match))) == facts(match)


@pytest.mark.gnubg
@pytest.mark.parametrize(
    ("game", "start"),
    [
        ("backgammon", ["set automatic game on", "new match 5", "analyse match"]),
        ("nackgammon", ["set variation nackgammon", "set automatic game off", "new session", *["new game"] * 3]),
    ],
)
def test_what_gnu_backgammon_saves_reads_as_what_it_exports(game, start):
    levels = ("player both chequer", "player both cube", "analysis chequerplay", "analysis cubedecision")
    script = ["set threads 1", "set display off", "set player 0 gnubg", "set player 1 gnubg", "set seed 1"]
    script += [*(f"set {level} evaluation plies 0" for level in levels), "set automatic roll on", *start]
    script += ["save match m.sgf", "export match mat m.mat", "show score", ""]
    with gnubg_command() as command:
        said = subprocess.check_output(command, input="\n".join(script), text=True)
    saved, exported = (read_file(name, load_game(game)) for name in ("m.sgf", "m.mat"))
    assert facts(saved)[:-1] == facts(exported)[:-1]
    assert saved.score == tuple(map(int, re.findall(r"is: \S+ (\d+), \S+ (\d+)", said)[-1]))
    assert saved.notes == []
    assert saved.rolls > 50


@pytest.mark.gnubg
@pytest.mark.parametrize("stakes", ["games=12 cube=true", "games=12 jacoby=true", "match_length=9 matches=2"])
def test_gnu_backgammon_imports_the_same_score(rlgames, stakes):
    succeeds(rlgames("evaluate", *stakes.split(), "opponent=gnubg", "export=games.mat"))
    script = f"set jacoby {'on' if 'jacoby' in stakes else 'off'}\nimport mat games.mat\nshow score\n"
    with gnubg_command() as command:
        said = subprocess.run(command, input=script, capture_output=True, text=True, check=True)
    assert not re.search(r"(?i)warning|error|illegal|invalid|unrecogni", said.stdout + said.stderr)
    assert "Takes" in Path("games.mat").read_text()
    score = re.findall(r"network (\d+), gnubg (\d+)", said.stdout)[-1]
    assert tuple(map(int, score)) == read_file("games.mat").score


@pytest.mark.gnubg
def test_gnu_backgammon_imports_a_file_that_ends_with_a_pass_by_either_side(rlgames):
    words = ("player.checkpoint=best_1", "opponent=network", "opponent.checkpoint=best_1", "cube=true", "games=8")
    succeeds(rlgames("evaluate", *words, "export=games.mat"))
    head, *games = re.split(r"(?m)^(?= Game )", Path("games.mat").read_text())
    passes = [number for number, game in enumerate(games, 1) if "Drops" in game]
    assert {bool(re.search(r"\) +Drops", games[number - 1])) for number in passes} == {True, False}
    for number in passes:
        Path("part.mat").write_text(head + "".join(games[:number]))
        script = "set jacoby off\nimport mat part.mat\nshow score\n"
        with gnubg_command() as command:
            said = subprocess.check_output(command, input=script, text=True)
        assert f"(after {number} game" in said
