import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from rlgames import api, inputs
from rlgames.errors import InputError
from rlgames.evaluation.positions.problems import digest_of_problems, read_problems
from rlgames.games import load_game
from rlgames.players.agent import Agent
from tests.support import DATA, OWN_PIG, ROOT, position, refused, result_of, rows, succeeds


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


def graded(lines, **keys):
    Path("mine.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, lines)).encode()))
    return api.grade(api.GradeSettings(positions="mine.jsonl.gz", **{"player": "pubeval"} | keys), quiet=True)


def forced_row():
    start = position({24: 1}, {6: 2})
    [move] = start.legal_moves((6, 5))
    return {"position": start.id, "dice": [6, 5], "moves": [[move.after.id, 0]], "class": "forced"}


def test_pr_weighs_the_losses_of_the_moves_that_are_not_forced():
    lines = [row | {"weight": 1 + number % 3} for number, row in enumerate(rows("move_quality")[:60])]
    result = graded([*lines, forced_row()])
    weights, losses = [row["weight"] for row in lines], result.losses[:-1]
    assert losses == [dict(row["moves"])[choice] for row, choice in zip(lines, result.choices, strict=False)]
    assert result.pr.mean == pytest.approx(500 * np.average(losses, weights=weights))
    assert result.mean_loss.mean == pytest.approx(np.average(result.losses, weights=[*weights, 1]))
    assert result.classes["forced"].pr is None
    assert result.table.set_index("class")["pr_high"]["all"] == result.pr.high
    assert len(result.plot().axes[0].get_yticks()) == len(result.classes)


def test_rows_of_one_game_are_not_counted_as_new_evidence():
    lines = [row | {"game": number} for number, row in enumerate(rows("move_quality")[:60])]
    once, repeated = graded(lines), graded(lines * 4)
    unrelated = graded([row | {"game": None} for row in lines * 4])
    assert repeated.pr.margin == pytest.approx(once.pr.margin, rel=0.03)
    assert repeated.accuracy.margin == pytest.approx(once.accuracy.margin)
    assert unrelated.pr.margin < 0.55 * once.pr.margin


def test_a_game_without_ids_has_rows_with_a_state():
    row = {"state": [10, 20, 5, 0], "event": 3, "moves": [[14, 0.25], [4, 0.0]]}
    result = graded([row] * 20, game=OWN_PIG, player="random")
    assert set(result.choices) == {4, 14}
    assert result.pr.mean == pytest.approx(500 * 0.25 * result.choices.count(14) / 20)
    for change, cause in [
        ({"state": [1, 2]}, "state must have the shape"),
        ({"state": [0, 60, 0, 0]}, "is over"),
        ({"event": 6}, "event must be"),
        ({"moves": [[14, 0], [5, 0]]}, "5 is not a legal move"),
        ({"weight": 0}, "weight must be"),
        ({"game": [1]}, "game must be"),
    ]:
        with pytest.raises(InputError, match=f"line 2: .*{cause}"):
            graded([row, row | change], game=OWN_PIG, player="random")
    with pytest.raises(InputError, match=r"line 2: .*not both"):
        graded([row, {"moves": "", "scores": [1]}], game=OWN_PIG)


def test_only_backgammon_ships_a_benchmark(rlgames):
    assert api.GradeSettings().positions == "shipped:benchmark"
    assert "ships no `benchmark` for hypergammon" in refused(rlgames("grade", "game=hypergammon"))
    assert "eval.positions: rlgames ships no `x`" in refused(rlgames("train", "eval.positions=shipped:x"))


def test_a_packed_file_must_be_whole_and_within_the_limit_once_unpacked():
    Path("big.gz").write_bytes(packed := gzip.compress(b" " * (inputs.MEGABYTE + 1)))
    with pytest.raises(InputError, match="over 1 MB, once unpacked"):
        inputs.read_text(Path("big.gz"), 1)
    for content in (packed[:-20], b"plain"):
        Path("big.gz").write_bytes(content)
        with pytest.raises(InputError, match="not a whole gzip file"):
            inputs.read_text(Path("big.gz"), 2)


def test_the_digest_that_stored_runs_hold_has_not_changed():
    problems = read_problems(load_game("connect_four"), ROOT / "tests/data/connect_four_solved.jsonl")
    assert digest_of_problems(problems) == "62ed7cb054e0a414"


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
    assert moves[0]["loss"] == 0 < moves[1]["loss"] - 0.1
    assert "167 pips" in shown


def test_the_shift_that_a_search_gives_all_moves_is_no_loss_of_those_that_it_skips(rlgames):
    succeeds(rlgames("analyze", "dice=43", "out=plain"))
    succeeds(rlgames("analyze", "dice=43", "player=lookahead", "player.plies=1", "player.candidates=1", "out=searched"))
    plain, searched = (result_of(name)["moves"] for name in ("plain", "searched"))
    assert abs(searched[0]["equity"] - plain[0]["equity"]) > 1e-4
    assert [move["loss"] for move in searched] == pytest.approx([move["loss"] for move in plain], abs=1e-6)


@pytest.mark.parametrize(
    ("stakes", "words", "are_used"),
    [
        ("0:0:1:31:0:0:0:1", (), True),
        ("1:1:1:31:0:0:0:0", (), True),
        ("0:0:1:31:0:0:0:0", (), False),
        ("0:0:1:31:0:0:0:1", ("cube=false",), False),
    ],
)
def test_analyze_ranks_by_an_ids_match_score_or_turned_cube(rlgames, stakes, words, are_used):
    succeeds(rlgames("analyze", f"position=XGID=-b----E-C---eE---c-e----B-:{stakes}:10", *words, "out=run"))
    assert ("stakes" in result_of("run")) == are_used


@pytest.mark.parametrize("words", [("analyze", "dice=31"), ("grade", "positions=mine.jsonl")])
@pytest.mark.parametrize("count", [0, 3])
def test_simulations_that_were_cut_off_are_counted_and_reported(rlgames, monkeypatch, words, count):
    Path("mine.jsonl").write_text(json.dumps(rows("move_quality")[0]))
    monkeypatch.setattr(Agent, "cut_off", count)
    shown = succeeds(rlgames(*words, "player=random", "out=run"))
    assert result_of("run")["simulations_cut_off"] == count
    assert (f"{count} of the simulations reached the limit of 2,000 turns" in shown) == (count > 0)
