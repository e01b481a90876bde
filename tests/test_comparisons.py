import csv
import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

from rlgames.evaluation.decisions import DecisionSampler
from rlgames.evaluation.differences import tabulate
from rlgames.evaluation.journal import Journal
from rlgames.evaluation.match import Match, Scores
from rlgames.evaluation.summary import summarise
from rlgames.games.backgammon import GAME
from rlgames.models.backend import Backend
from rlgames.models.checkpoint import find_checkpoint
from rlgames.models.network import ValueNetwork
from rlgames.models.settings import ModelSettings
from rlgames.players import Network, Pubeval, Random
from rlgames.players.agent import Agent
from rlgames.players.arena import Arena
from tests.support import curves_in, position, result_of

GRID = ("compare", "checkpoint=novice", "plies=[0,1]", "candidates=[2,3]", "games=260", "decision_games=20")
QUICK = (*GRID, "decision_trials=10")
SHORT_GAME = position({9: 1, 6: 2, 3: 1}, {19 + 2: 1, 6: 2, 3: 1}).board  # with contact, and over in a few turns


def short_games(*players):
    arena = Arena.prepare("backgammon", [Network("novice"), *players])
    untrained = Backend().freeze(ValueNetwork(ModelSettings(hidden=(4,))))
    return replace(arena, game=replace(GAME, start=SHORT_GAME), evaluators={**arena.evaluators, "untrained": untrained})


def coverage(estimates, truth):
    return np.mean([estimate.low <= truth <= estimate.high for estimate in estimates])


@pytest.mark.parametrize("judge", ["novice", "untrained"])
def test_raw_and_luck_adjusted_intervals_cover_the_truth(judge):
    arena = short_games()
    truth = Match(arena, Pubeval(), Random(), 0, "truth").play_pairs(range(60_000)).points
    scores = [Match(arena, Pubeval(), Random(), seed, judge=judge).play_pairs(range(40)) for seed in range(300)]
    results = [summarise(each, 3) for each in scores]
    for source in (results, [result.adjusted for result in results]):
        assert 0.92 <= coverage([each.ppg for each in source], truth.mean()) <= 0.99
        assert 0.92 <= coverage([each.win_rate for each in source], (truth > 0).mean()) <= 0.99


def test_luck_adjustment_narrows_the_interval_and_changes_no_game(rlgames):
    for name, luck in (("raw", "false"), ("adjusted", "true")):
        assert rlgames("evaluate", "games=400", f"luck={luck}", f"out={name}").status == 0
    raw, both = result_of("raw"), result_of("adjusted")
    assert (raw["ppg"], raw["win_rate"], raw["leaves"]) == (both["ppg"], both["win_rate"], both["leaves"])
    assert (
        0
        < both["adjusted"]["ppg"]["high"] - both["adjusted"]["ppg"]["low"]
        < (raw["ppg"]["high"] - raw["ppg"]["low"]) / 2
    )


@dataclass(frozen=True)
class RandomOnce(Pubeval):
    """Plays its first move of a game at random."""

    def open(self, arena):
        careful, careless, started = Pubeval().open(arena), Random().open(arena), set()

        class Mixed(Agent):
            def choose(self, turn):
                seen = np.isin(turn.slots, list(started))
                started.update(turn.slots)
                return np.where(seen, careful.choose(turn), careless.choose(turn))

        return Mixed(arena.game)


def test_differences_by_decisions_cover_the_truth_where_first_order_is_exact():
    arena, players = short_games(), {"careful": Pubeval(), "careless": RandomOnce()}
    long = {name: Match(arena, each, Random(), 0, "truth").play_pairs(range(60_000)) for name, each in players.items()}
    truth = (long["careless"].points - long["careful"].points).mean()
    few = {name: Scores(scores.points[:2], scores.costs) for name, scores in long.items()}
    estimates = []
    for seed in range(300):
        sampler = DecisionSampler(Match(arena, Pubeval(), Random(), seed), tuple(players.values()), 20)
        estimates.append(tabulate(players, few, sampler.gains(range(30)), 3).differences[1].ppg)
    assert truth < -0.02
    assert np.mean([each.mean for each in estimates]) == pytest.approx(truth, abs=0.012)
    assert 0.92 <= coverage(estimates, truth) <= 0.99


def figures(folder):
    result = result_of(folder)
    return [(row["label"], row["ppg"], row["adjusted"], row["leaves"]) for row in result["rows"]], result["differences"]


def test_a_grid_writes_its_tables(rlgames):
    status, shown, _ = rlgames(*QUICK, "luck=true", "out=grid")
    result, curves = result_of("grid"), curves_in("grid")
    rows = result["rows"]
    assert status == 0
    assert [(row["plies"], row["candidates"]) for row in rows] == [(0, 1), (1, 2), (1, 3)]
    assert rows[0]["leaves"] * 10 < rows[1]["leaves"] < rows[2]["leaves"]
    assert [each["method"] for each in result["differences"]] == ["games", "decisions"] * 3
    first = result["differences"][0]
    assert (first["a"], first["b"]) == (rows[1]["label"], rows[0]["label"])
    assert first["ppg"]["mean"] == pytest.approx(rows[1]["ppg"]["mean"] - rows[0]["ppg"]["mean"])
    assert all(text in shown for text in ("Estimated time left", "within noise", "first-order"))

    with Path("grid/rows.csv").open() as file:
        assert [float(line["ppg.mean"]) for line in csv.DictReader(file)] == [row["ppg"]["mean"] for row in rows]
    assert f"{rows[2]['ppg']['mean']:+.3f}" in Path("grid/table.md").read_text()
    assert Path("grid/strength.png").read_bytes().startswith(b"\x89PNG")
    assert curves[f"compare/{rows[1]['label']}/cpu_seconds"] == [(260, pytest.approx(rows[1]["cpu_seconds"]))]

    assert rlgames("evaluate", "player.checkpoint=novice", "games=260", "out=alone").status == 0
    assert result_of("alone")["ppg"] == rows[0]["ppg"]


def test_a_stopped_comparison_resumes_to_the_same_result_on_any_threads(rlgames, monkeypatch):
    assert rlgames(*QUICK, "threads=1", "out=whole").status == 0
    add = Journal.add

    def add_until_interrupted(journal, entry):
        if len(journal.entries) == 5:
            raise KeyboardInterrupt
        add(journal, entry)

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "add", add_until_interrupted)
        assert rlgames(*QUICK, "threads=3", "out=broken").status == 130
    saved = Path("broken/chunks.jsonl").read_text()
    Path("broken/chunks.jsonl").write_text(saved + '{"row": "0-p')

    refused = rlgames("compare", "resume=broken", "seed=1")
    assert (refused.status, "seed is 0, not 1" in refused.err) == (2, True)
    assert rlgames("compare", "resume=broken", "threads=2").status == 0
    assert Path("broken/chunks.jsonl").read_text().startswith(saved)
    assert figures("broken") == figures("whole")


def test_a_comparison_does_not_resume_with_another_network(rlgames):
    Path("mine").write_bytes(find_checkpoint("novice").read_bytes())
    assert rlgames("compare", "checkpoint=mine", "plies=0", "games=2", "out=run").status == 0
    Path("mine").write_bytes(find_checkpoint("best").read_bytes())
    status, _, message = rlgames("compare", "resume=run")
    assert (status, "network mine is" in message) == (2, True)


def test_labelled_players(rlgames):
    words = ("+players.a.name=network", "+players.b.name=lookahead", "+players.b.plies=0", "+players.c.name=random")
    assert (
        rlgames(
            "compare", *words, "checkpoint=novice", "games=40", "decision_games=10", "decision_trials=2", "out=run"
        ).status
        == 0
    )
    result = result_of("run")
    assert [row["player"].get("checkpoint") for row in result["rows"]] == ["novice", "novice", None]
    twins, unequal = result["differences"][:2], result["differences"][2:]
    assert all(each["ppg"]["mean"] == 0 and each["within_noise"] for each in twins)
    assert all(each["ppg"]["high"] < 0 and not each["within_noise"] for each in unequal)


def test_labels_stay_text():
    from rlgames import api

    api.compare(api.CompareSettings(players={"=1+$x|$": Random()}, games=2, out="run"), quiet=True)
    assert "\n'=1+$x|$," in Path("run/rows.csv").read_text()
    assert r"| =1+$x\|$ |" in Path("run/table.md").read_text()
    assert json.loads(Path("run/result.json").read_text())["rows"][0]["label"] == "=1+$x|$"


def test_decisions_between_unlike_players_must_be_asked_for_and_are_flagged(rlgames):
    words = ("compare", "players={r:{name:random},n:{name:network}}", "games=400")
    assert "decisions" not in rlgames(*words).out
    shown = rlgames(*words, "decision_games=20", "decision_trials=6", "out=run").out
    assert "unreliable: the games disagree" in shown
    assert "from games of network against pubeval" in shown
    seconds = result_of("run")["wall_seconds"]
    assert rlgames("compare", "resume=run").status == 0
    assert result_of("run")["wall_seconds"] == seconds > 0
