"""Reviewing people's matches: the figures, the folder and the pages."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from rlgames import api
from rlgames.api import reviews
from rlgames.games.backgammon.formats.identifiers import read_stakes
from tests.games.test_match_files import GALAXY, MATCH, SAMPLES, SGF
from tests.support import refused, result_of, succeeds

NAME = "<img src=x onerror=alert(1)>"
OTHER = GALAXY.replace("ann", "Ann")


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")


def review(*files, **keys):
    return api.review(api.ReviewSettings(files=files, player="network", threads=1, **keys), quiet=True)


def test_the_other_files_are_still_reviewed(rlgames):
    Path("good.mat").write_text(MATCH, "utf-8")
    Path("bad.mat").write_text(MATCH.replace("24/22", "24/x"), "utf-8")
    Path("huge.mat").write_text(MATCH * 4000, "utf-8")
    error = refused(rlgames("review", "bad.mat", "good.mat", "huge.mat", "lost.mat", "player=network", "out=run"))
    for cause in ("bad.mat: line 10", "huge.mat: it has over", "lost.mat: it cannot be read"):
        assert cause in error
    assert [match["file"] for match in result_of("run")["matches"]] == ["good.mat"]
    assert len(result_of("run")["errors"]) == 3
    assert "a second match" in refused(rlgames("review", "huge.mat", "max_megabytes=10"))
    refused(rlgames("review", "bad.mat", "out=none"))
    assert not Path("none").exists()


def test_files_in_the_forms_of_other_programs_are_reviewed():
    matches = {Path(match.file).name: match for match in review(SAMPLES).matches}
    assert len(matches) == 9
    assert [each.cube_decisions for each in matches["cubeless_match.mat"].players] == [0, 0]
    assert [each.moves for each in matches["set_pos.mat"].players] == [2, 2]
    assert {read_stakes(each.position).stakes.jacoby for each in matches["galaxy_money.txt"].mistakes[:3]} == {True}


def test_a_mistake_in_a_match_with_no_cube_has_an_id_that_can_be_read():
    write({"m.mat": (SAMPLES / "cubeless_match.mat").read_text().replace("8/4 6/4", "6/2 6/4")})
    (mistake,) = review("m.mat", out="run").matches[0].mistakes
    assert mistake.position.endswith(":0:0:0:11:0")
    assert read_stakes(mistake.position).stakes.away == 11
    assert "There is no cube." in Path("run/review.html").read_text("utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_accents_reach_the_result_and_the_page(encoding):
    Path("m.mat").write_text(MATCH.replace("Ann", "Zoë Müller"), encoding)
    page = review("m.mat", out="run").page.read_text("utf-8")
    assert [each["name"] for each in result_of("run")["players"]] == ["Zoë Müller", "Bjørn Dahl"]
    assert "<bdi>Zoë Müller</bdi> against <bdi>Bjørn Dahl</bdi>" in page


def test_a_folder_gets_totals_an_index_and_a_page_for_each_match(rlgames):
    write({"in/a.mat": MATCH, "in/b/a.txt": OTHER, "in/b/copy.sgf": SGF, "in/notes.txt": "Hello", "in/me.jpg": ""})
    succeeds(rlgames("review", "in", "in/a.mat", "player=network", "out=run"))
    result, index = result_of("run"), Path("run/review.html").read_text("utf-8")
    copy, second, first = result["matches"]
    assert (first["same_as"], second["same_as"], copy["same_as"]) == (None, None, first["file"])
    assert [Path(each["file"]).name for each in result["passed_over"]] == ["me.jpg", "notes.txt"]
    assert [(each["name"], each["matches"]) for each in result["players"]] == [
        ("Ann", 2),
        ("bob", 1),
        ("Bjørn Dahl", 1),
    ]
    own, total = [match["players"][0] for match in (first, second)], result["players"][0]
    decisions = [each["moves"] + each["cube_decisions"] for each in own]
    assert total["error_rate"] == pytest.approx(np.average([each["error_rate"] for each in own], weights=decisions))
    assert total["pr"] == pytest.approx(total["error_rate"] / 2)
    assert f"<td>{total['pr']:.1f}</td>" in index
    assert "<svg" not in index
    assert re.findall(r'href="(matches/[^"]*)"', index) == [match["page"] for match in result["matches"]]
    for match in result["matches"]:
        assert Path("run", match["page"]).read_text("utf-8").count("<article") == len(match["mistakes"]) > 0


def test_a_folder_with_no_match_is_an_error_and_so_is_a_match_that_is_left_out(rlgames):
    write({"in/notes.txt": "Hello"})
    assert "there is no match file" in refused(rlgames("review", "in"))
    assert "notes.txt: it holds no game" in refused(rlgames("review", "in/notes.txt"))
    write({"in/a.mat": MATCH, "in/b.bgf": "{}"})
    assert "BGBlitz" in refused(rlgames("review", "in", "player=network", "out=run"))
    assert "BGBlitz" in Path("run/review.html").read_text("utf-8")


def test_a_stopped_review_keeps_its_work_and_goes_on(rlgames, monkeypatch):
    write({"in/1.mat": MATCH, "in/2.txt": OTHER, "in/3.mat": MATCH.replace("Ann", "Bea")})
    whole, judged, judge_turns = result_of(review("in").folder), [], reviews.judge_turns

    def stopping_at_the_third(loaded, judge, match, *rest):
        judged.append(match.names)
        if len(judged) == 3:
            raise KeyboardInterrupt
        return judge_turns(loaded, judge, match, *rest)

    monkeypatch.setattr(reviews, "judge_turns", stopping_at_the_third)
    assert "review resume=run" in rlgames("review", "in", "player=network", "out=run").out
    assert (result_of("run")["finished"], result_of("run")["matches"]) == (False, whole["matches"][:2])
    assert "Still to do: 1." in Path("run/review.html").read_text("utf-8")
    assert "jacoby is None, not False" in refused(rlgames("review", "resume=run", "jacoby=false"))
    succeeds(rlgames("review", "resume=run", "threads=1"))
    assert judged[3:] == [("Bea", "Bjørn Dahl")]
    for key in ("finished", "matches", "players"):
        assert result_of("run")[key] == whole[key]

    write({"in/1.mat": MATCH.replace("42: 8/4 6/4", "42: 8/2")})
    record = Path("run", whole["matches"][1]["page"]).with_suffix(".json")
    record.write_text(record.read_text().replace('"rolls": 53', '"rolls": 54'))
    assert [match.rolls for match in api.resume_review("run", quiet=True).matches] == [9, 53, 9]
    assert judged[4:] == [("Ann", "Bjørn Dahl"), ("Ann", "bob")]


@pytest.mark.skipif(os.name == "nt", reason="needs links, and control characters in files' names")
def test_a_files_control_characters_and_a_folders_links_do_no_harm(rlgames):
    write({"in/a\x1b[2J#?.mat": MATCH.replace("Ann", "A\x1b[2J\x07\u202e"), "in/b.txt": OTHER, "in/c\x1b.mat": ""})
    outcome = rlgames("review", "in", "player=network", "out=run")
    for text in (outcome.out, outcome.err, *(page.read_text("utf-8") for page in Path("run").rglob("*.html"))):
        assert not re.search("[\x1b\x07\u202e]", text)
    assert r"A\x1b[2J\x07\u202e" in Path("run/review.html").read_text("utf-8")
    shutil.rmtree("run/matches")
    Path("run/matches").symlink_to("../in")
    assert "is a link" in refused(rlgames("review", "resume=run"))


@pytest.mark.parametrize("stakes", ["games=4", "games=4 cube=true", "match_length=5 matches=2"])
def test_a_judge_finds_no_fault_with_itself(rlgames, stakes):
    succeeds(rlgames("evaluate", *stakes.split(), "opponent=pubeval", "export=games.mat"))
    succeeds(rlgames("review", "games.mat", "player=network", "out=run"))
    ours, theirs = result_of("run")["matches"][0]["players"]
    assert ours["error_rate"] < 0.01 < 10 < theirs["error_rate"]
    assert (ours["cube_decisions"] > 0) == (stakes != "games=4")


def test_a_mistakes_id_gives_its_loss_in_analyze():
    Path("match.mat").write_text(MATCH, "utf-8")
    judge = {"name": "lookahead", "plies": 1, "candidates": 100, "window": 6}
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
def test_the_pages_work_in_a_browser(rlgames):
    if not (browser_path := shutil.which("chromium")) and not os.environ.get("CI"):
        pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    text = MATCH.replace("Ann", NAME).replace("Kitchen table", "</li><script>alert(2)</script>" + "w" * 200)
    Path("match.mat").write_text(text, "utf-8")
    write({"other #1.txt": OTHER})
    succeeds(rlgames("review", "match.mat", "other #1.txt", "player=network", "out=run"))
    match, events = result_of("run")["matches"][0], []
    mistakes = match["mistakes"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=browser_path) as browser:
        size, rights = {"width": 320, "height": 640}, ["clipboard-read", "clipboard-write"]
        page = browser.new_context(viewport=size, offline=True, permissions=rights).new_page()
        for kind in ("dialog", "pageerror", "request"):
            page.on(kind, lambda event: events.append(getattr(event, "url", event)))
        page.goto(address := Path("run/review.html").resolve().as_uri())
        assert NAME in page.inner_text("#players")
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
        page.get_by_role("link", name="match.mat").click()
        page.wait_for_selector("article")
        assert page.inner_text("section h2") == f"{NAME} against Bjørn Dahl"
        assert page.locator("article svg").count() == len(mistakes) > 2
        for key in (
            "Tab",
            "Tab",
            "Enter",
            "Tab",
            "Enter",
            "Tab",
            "Tab",
            "Enter",
        ):  # comments, the worst mistake, its ID
            page.keyboard.press(key)
        page.get_by_text("Copied").wait_for()
        worst = max((each for each in mistakes if each["player"] == NAME), key=lambda each: each["loss"])
        assert page.evaluate("navigator.clipboard.readText()") == worst["position"]
        assert "<script>alert(2)" in page.inner_text("details")
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
    assert events == [address, Path("run", match["page"]).resolve().as_uri()]


def test_a_first_money_session_leaves_the_matches_that_are_done(rlgames):
    write({"in/a.mat": MATCH, "in/b.mat": MATCH.replace("Ann", "Eve")})
    succeeds(rlgames("review", "in", "player=network", "out=run"))
    write({"in/c.mat": OTHER})
    assert "Resumed with 2 of them done" in succeeds(rlgames("review", "resume=run"))
    assert [each["length"] == 0 for each in result_of("run")["matches"]] == [False, False, True]
