"""Reading match files, and reviewing them."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from rlgames import api
from rlgames.errors import InputError
from rlgames.evaluation.match import Match
from rlgames.games.backgammon import GAME
from rlgames.games.backgammon.formats.jellyfish import session_lines
from rlgames.games.backgammon.formats.replay import read_match_file, replay
from rlgames.games.backgammon.formats.stakes_in_ids import read_stakes
from rlgames.games.stakes import MINE, THEIRS, Stakes
from rlgames.players import Network, Random
from rlgames.players.arena import Arena
from rlgames.players.gnubg_process import gnubg_command
from tests.support import result_of
from tests.test_cube import TABLE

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
NAME = "<img src=x onerror=alert(1)>"


def facts(match):
    turns = [(t.side, t.event, t.move, t.stakes, t.is_doubled, t.is_taken) for game in match.games for t in game.turns]
    return match.names, match.length, match.rolls, match.score, turns, match.notes


def test_a_match_is_read():
    match = replay(MATCH, GAME)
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
    assert facts(replay(text, GAME)) == facts(replay(wanted, GAME))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_any_usual_encoding_is_read(encoding):
    Path("match.txt").write_bytes(MATCH.encode(encoding))
    match = read_match_file(Path("match.txt"), GAME)
    assert facts(match)[1:-1] == facts(replay(MATCH, GAME))[1:-1]
    assert (match.names[1] == "Bjørn Dahl") == (not match.notes) == (encoding != "cp1252")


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
        ("Game 2\n", "Game 2\n; Set Pos=-b----E-C---eE---c-e----B-/0\n", "set up by hand", (1, 2)),
        ("Takes", "Doubles => 4\n  4)  Takes", "a beaver puts the cube on 4", (1, 2)),
        ("Takes", "Beavers => 4", "a beaver puts the cube on 4", (1, 2)),
    ],
)
def test_what_is_out_of_the_ordinary_is_noted_and_the_rest_is_reviewed(rlgames, old, new, note, score):
    Path("odd.mat").write_text(MATCH.replace(old, new), "utf-8")
    assert note in rlgames("review", "odd.mat", "player=network", "out=run").out
    (match,) = result_of("run")["matches"]
    assert (match["games"], match["rolls"], tuple(match["score"])) == (2, 9, score)


@pytest.mark.parametrize("is_movers_view", [True, False])
def test_an_illegal_play_may_be_given_as_the_board_after_it(is_movers_view):
    wanted = replay(MATCH.replace("24/22 24/23", "24/22 13/9"), GAME).games[0].turns
    board, names = (wanted[3].after, "Ann;Bjørn Dahl") if is_movers_view else (wanted[4].state, "Bjørn Dahl;Ann")
    fields = ";".join(map(str, [board[26], *board[1:26]]))
    match = replay(MATCH.replace("24/22 24/23", f"Illegal play (5;0;1;0;0;{names};0;0;0;2;1;{fields};4;3;)"), GAME)
    assert match.notes == ["Line 10: Ann's play is marked as illegal."]
    assert [turn.move for turn in match.games[0].turns] == [turn.move for turn in wanted]


def test_a_missing_turn_is_noted():
    assert replay(MATCH.replace("43: 25/21 23/20", ""), GAME).notes == [
        "Line 11: a turn of Bjørn Dahl is missing before this one."
    ]


def test_a_money_session_says_which_rule_it_is_judged_by():
    session = MATCH.replace("5 point", "0 point")
    assert "jacoby=true" in replay(session, GAME).notes[0]
    for match in (replay(session, GAME, jacoby=True), replay(f'; [Jacoby "On"]\n{session}', GAME)):
        assert (match.notes, match.games[0].stakes.jacoby) == ([], True)


def test_play_goes_on_from_an_illegal_move():
    turns = replay(MATCH.replace("24/22 24/23", "24/22 13/9"), GAME).games[0].turns
    assert (turns[3].move, turns[5].state[9], turns[5].move is not None) == (None, 1, True)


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
        replay(MATCH.replace(old, new), GAME)


def test_the_other_files_are_still_reviewed(rlgames):
    Path("good.mat").write_text(MATCH, "utf-8")
    Path("bad.mat").write_text(MATCH.replace("24/22", "24/x"), "utf-8")
    Path("huge.mat").write_text(MATCH * 4000, "utf-8")
    status, _, error = rlgames("review", "bad.mat", "good.mat", "huge.mat", "lost.mat", "player=network", "out=run")
    assert status == 2
    for cause in ("bad.mat: line 10", "huge.mat: it has over", "lost.mat: it cannot be read"):
        assert cause in error
    assert [match["file"] for match in result_of("run")["matches"]] == ["good.mat"]
    assert len(result_of("run")["errors"]) == 3
    assert "a second match" in rlgames("review", "huge.mat", "max_megabytes=10").err
    assert (rlgames("review", "bad.mat", "out=none").status, Path("none").exists()) == (2, False)


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_file_is_read_or_refused_and_never_crashes(seed):
    random, pieces = np.random.default_rng(seed), re.findall(r"\s+|\w+|.", MATCH)
    read = 0
    for _ in range(300):
        damaged = pieces.copy()
        for place in random.integers(len(pieces), size=2):
            damaged[place] = random.choice([*pieces, "", "0", "Resigns", "Beavers"])
        try:
            read += len(replay("".join(damaged), GAME).games) > 0
        except InputError as error:
            assert re.match(r"line \d+: |it is a match", str(error))  # noqa: PT017
    assert 10 < read < 290


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("stakes", [Stakes(), Stakes(jacoby=True), Stakes(1, 0, 1, 1), Stakes(1, 0, 7, 7)])
def test_whatever_is_exported_is_read_back(seed, stakes):
    players = Network("novice"), Random() if seed == 2 else Network("best")
    arena = Arena.prepare(GAME, players).with_cube(TABLE)
    series = Match(arena, *players, seed, record=True, stakes=stakes).play_pairs(range(3 if stakes.away else 12))
    for games in series.cube.records if stakes.away else [[each for (each,) in series.cube.records]]:
        match = replay("\n".join(session_lines(("a b", "c"), games, stakes)), GAME)
        assert (match.length, match.notes, match.games[0].stakes) == (stakes.away, [], stakes)
        assert match.rolls == sum(len(game.turns) for game in games)
        for read, game in zip(match.games, games, strict=True):
            assert (read.points, read.turns[0].side) == (game.points, game.starter)
            assert [(turn.event, turn.move) for turn in read.turns if turn.event is not None] == game.turns
            assert tuple(turn.number for turn in read.turns if turn.is_doubled) == game.doubles


@pytest.mark.parametrize("stakes", ["games=4", "games=4 cube=true", "match_length=5 matches=2"])
def test_a_judge_finds_no_fault_with_itself(rlgames, stakes):
    assert rlgames("evaluate", *stakes.split(), "opponent=pubeval", "export=games.mat").status == 0
    assert rlgames("review", "games.mat", "player=network", "out=run").status == 0
    ours, theirs = result_of("run")["matches"][0]["players"]
    assert ours["error_rate"] < 0.01 < 10 < theirs["error_rate"]
    assert (ours["cube_decisions"] > 0) == (stakes != "games=4")


@pytest.mark.gnubg
@pytest.mark.parametrize("stakes", ["games=12 cube=true", "games=12 jacoby=true", "match_length=9 matches=2"])
def test_gnu_backgammon_imports_the_same_score(rlgames, stakes):
    assert rlgames("evaluate", *stakes.split(), "opponent=gnubg", "export=games.mat").status == 0
    script = f"set jacoby {'on' if 'jacoby' in stakes else 'off'}\nimport mat games.mat\nshow score\n"
    with gnubg_command() as command:
        said = subprocess.run(command, input=script, capture_output=True, text=True, check=True)
    assert not re.search(r"(?i)warning|error|illegal|invalid|unrecogni", said.stdout + said.stderr)
    assert "Takes" in Path("games.mat").read_text()
    score = re.findall(r"network (\d+), gnubg (\d+)", said.stdout)[-1]
    assert tuple(map(int, score)) == read_match_file(Path("games.mat"), GAME).score


@pytest.mark.gnubg
def test_gnu_backgammon_imports_a_file_that_ends_with_a_pass_by_either_side(rlgames):
    words = ("player.checkpoint=best_1", "opponent=network", "opponent.checkpoint=best_1", "cube=true", "games=8")
    assert rlgames("evaluate", *words, "export=games.mat").status == 0
    head, *games = re.split(r"(?m)^(?= Game )", Path("games.mat").read_text())
    passes = [number for number, game in enumerate(games, 1) if "Drops" in game]
    assert {bool(re.search(r"\) +Drops", games[number - 1])) for number in passes} == {True, False}
    for number in passes:
        Path("part.mat").write_text(head + "".join(games[:number]))
        script = "set jacoby off\nimport mat part.mat\nshow score\n"
        with gnubg_command() as command:
            said = subprocess.check_output(command, input=script, text=True)
        assert f"(after {number} game" in said


def test_a_mistakes_id_gives_its_loss_in_analyze():
    Path("match.mat").write_text(MATCH, "utf-8")
    judge = {"name": "lookahead", "plies": 1, "candidates": 100}
    reviewed = api.review(api.ReviewSettings(files=["match.mat"], player=judge), quiet=True)
    mistakes = result_of(reviewed.folder)["matches"][0]["mistakes"]
    assert {each["kind"] for each in mistakes} == {"move", "double", "take"}
    for each in mistakes:
        assert read_stakes(each["position"]).stakes.away
        found = api.analyze(api.AnalyzeSettings(position=each["position"], cube=True, player=judge), quiet=True)
        if each["kind"] == "move":
            loss = next(move["loss"] for move in found.moves if move["move"] == each["played"])
        else:
            other = found.cube["no_double"] if each["kind"] == "double" else 1
            loss = abs(other - min(found.cube["double_take"], 1 if each["kind"] == "double" else np.inf))
        assert loss == pytest.approx(each["loss"], abs=1e-5)
    assert list(reviewed.table["name"]) == ["Ann", "Bjørn Dahl"]
    assert reviewed.figure.exists()


@pytest.mark.slow
def test_the_page_works_in_a_browser(rlgames):
    if not (browser_path := shutil.which("chromium")) and not os.environ.get("CI"):
        pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    text = MATCH.replace("Ann", NAME).replace("Kitchen table", "</li><script>alert(2)</script>" + "w" * 200)
    Path("match.mat").write_text(text, "utf-8")
    assert rlgames("review", "match.mat", "player=network", "out=run").status == 0
    mistakes, events = result_of("run")["matches"][0]["mistakes"], []
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=browser_path) as browser:
        size, rights = {"width": 320, "height": 640}, ["clipboard-read", "clipboard-write"]
        page = browser.new_context(viewport=size, offline=True, permissions=rights).new_page()
        for kind in ("dialog", "pageerror", "request"):
            page.on(kind, lambda event: events.append(getattr(event, "url", event)))
        page.goto(address := Path("run/review.html").resolve().as_uri())
        assert page.inner_text("section h2") == f"{NAME} against Bjørn Dahl"
        assert page.locator("article svg").count() == len(mistakes) > 2
        for key in ("Tab", "Enter", "Tab", "Enter", "Tab", "Tab", "Enter"):  # comments, the worst mistake, its ID
            page.keyboard.press(key)
        page.get_by_text("Copied").wait_for()
        worst = max((each for each in mistakes if each["player"] == NAME), key=lambda each: each["loss"])
        assert page.evaluate("navigator.clipboard.readText()") == worst["position"]
        assert "<script>alert(2)" in page.inner_text("details")
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
    assert events == [address]
