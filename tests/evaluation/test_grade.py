import json
from pathlib import Path

import numpy as np
import pytest

from rlgames.players.agent import Agent
from tests.support import DATA, refused, result_of, rows, succeeds


def grade(rlgames, file, *words):
    folder = f"run{len(list(Path().glob('run*')))}"
    succeeds(rlgames("grade", f"positions={file}", *words, f"out={folder}"))
    return result_of(folder)


def test_the_mean_loss_is_that_of_the_choices(rlgames):
    result, problems = grade(rlgames, DATA / "move_quality.jsonl", "player=pubeval"), rows("move_quality")
    losses = np.array([dict(row["moves"])[choice] for row, choice in zip(problems, result["choices"], strict=True)])
    races = np.array([row["class"] == "race" for row in problems])
    assert result["decisions"] == len(problems)
    assert result["mean_loss"]["low"] < result["mean_loss"]["mean"] == pytest.approx(losses.mean())
    assert result["classes"]["race"]["mean_loss"]["mean"] == pytest.approx(losses[races].mean())


@pytest.mark.slow
def test_better_players_lose_less(rlgames):
    players = [["player=random"], ["player=pubeval"], ["player=network"], ["player=lookahead", "player.prune=true"]]
    losses = [grade(rlgames, DATA / "move_quality.jsonl", *words)["mean_loss"]["mean"] for words in players]
    assert losses == sorted(losses, reverse=True)


def test_accuracy_is_the_share_of_choices_that_keep_the_result(rlgames):
    words = ("game=connect_four", "player=mcts", "player.simulations=2000")
    result = grade(rlgames, DATA / "connect_four_solved.jsonl", *words)
    kept = [
        np.sign(row["scores"][choice - 1]) == np.sign(max(score for score in row["scores"] if score is not None))
        for row, choice in zip(rows("connect_four_solved"), result["choices"], strict=True)
    ]
    assert 0.75 < result["accuracy"]["mean"] == pytest.approx(np.mean(kept))
    assert grade(rlgames, DATA / "connect_four_solved.jsonl", *words, "threads=3")["choices"] == result["choices"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_from_windows(rlgames, encoding):
    lines = [json.dumps(row) for row in rows("pubeval_choices")[:3]]
    Path("mine.jsonl").write_bytes("\r\n\r\n".join(lines).encode(encoding))
    result = grade(rlgames, "mine.jsonl", "player=pubeval")
    assert (result["decisions"], result["mean_loss"]["mean"]) == (3, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda row: "{", "not JSON"),
        (lambda row: "[]", "must be an object"),
        (lambda row: json.dumps(row | {"dice": [0, 1]}), "dice must be"),
        (lambda row: json.dumps(row | {"position": "x"}), "neither a Position ID"),
        (lambda row: json.dumps(row | {"moves": row["moves"][1:]}), "has no loss"),
        (lambda row: json.dumps(row | {"moves": row["moves"] * 2}), "listed twice"),
        (lambda row: json.dumps(row | {"moves": [[row["position"], 0]]}), "does not follow from a legal move"),
        (lambda row: json.dumps(row | {"moves": [[after, np.nan] for after, _ in row["moves"]]}), "must be a number"),
    ],
)
def test_a_bad_line_is_named_by_its_number(rlgames, spoil, cause):
    row = rows("move_quality")[0]
    Path("mine.jsonl").write_text(f"{json.dumps(row)}\n\n{spoil(row)}\n")
    message = refused(rlgames("grade", "positions=mine.jsonl"))
    assert "mine.jsonl, line 3: " in message
    assert cause in message


@pytest.mark.parametrize(
    "words",
    [
        ["dice=31"],
        ["dice=1-3", "position=4HPwATDgc/ABMA"],
        ["dice=[3,1]", "position=XGID=-b----E-C---eE---c-e----B-:0:0:1:66:0:0:0:0:10"],
        ["position=XGID=-b----E-C---eE---c-e----B-:0:0:-1:31:0:0:0:0:10"],
    ],
)
def test_analyze_finds_the_best_opening_move(rlgames, words):
    shown = succeeds(rlgames("analyze", "player=lookahead", "player.plies=1", *words, "out=run"))
    moves = result_of("run")["moves"]
    assert len(moves) == 16
    assert moves[0]["move"] == "8/5 6/5"
    assert sum(moves[0]["outcomes"]) == pytest.approx(1)
    assert moves[1]["loss"] == pytest.approx(moves[0]["equity"] - moves[1]["equity"])
    assert "167 pips" in shown


@pytest.mark.parametrize("words", [("analyze", "dice=31"), ("grade", "positions=mine.jsonl")])
@pytest.mark.parametrize("count", [0, 3])
def test_simulations_that_were_cut_off_are_counted_and_reported(rlgames, monkeypatch, words, count):
    Path("mine.jsonl").write_text(json.dumps(rows("move_quality")[0]))
    monkeypatch.setattr(Agent, "cut_off", count)
    shown = succeeds(rlgames(*words, "player=random", "out=run"))
    assert result_of("run")["simulations_cut_off"] == count
    assert (f"{count} of the simulations reached the limit of 2,000 turns" in shown) == (count > 0)
