import csv
import json
import time
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cache
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import pytest

from rlgames import api
from rlgames.errors import InputError
from rlgames.evaluation.matches.play import Match, Scores
from rlgames.evaluation.matches.results import summarise
from rlgames.evaluation.series.decisions import DecisionSampler
from rlgames.evaluation.series.differences import tabulate
from rlgames.games.backgammon import GAME
from rlgames.models.backend import Backend
from rlgames.models.checkpoint import digest_of, find_checkpoint, load_network
from rlgames.models.network import ValueNetwork
from rlgames.models.settings import ModelSettings
from rlgames.players import Mcts, Network, Pubeval, Random, Rollout
from rlgames.players.agent import Agent
from rlgames.players.loaded import LoadedPlayers
from rlgames.players.player import PLAYERS
from rlgames.players.simple import RandomAgent
from rlgames.reporting import comparisons
from rlgames.settings import flatten
from tests.stopping import stopped_after
from tests.support import curves_in, position, refused, result_of, succeeds

GRID = ("compare", "checkpoint=novice", "plies=[0,1]", "candidates=[2,3]", "games=12", "decision_games=12")
QUICK = (*GRID, "decision_trials=2", "benchmark=null")
SHORT_GAME = position({9: 1, 6: 2, 3: 1}, {19 + 2: 1, 6: 2, 3: 1}).board  # with contact, and over in a few turns


@cache
def short_games():
    loaded = LoadedPlayers.prepare("backgammon", [Network("novice")])
    untrained = Backend().freeze(ValueNetwork(ModelSettings(hidden=(4,))))
    evaluators = {**loaded.evaluators, "untrained": untrained}
    return replace(loaded, game=replace(GAME, start=SHORT_GAME), evaluators=evaluators)


@cache
def many_short_games(player):
    return Match(short_games(), player, Random(), 0, "truth").play_pairs(range(60_000))


def coverage(estimates, truth):
    return np.mean([estimate.low <= truth <= estimate.high for estimate in estimates])


@pytest.mark.slow
@pytest.mark.parametrize("judge", ["novice", "untrained"])
def test_raw_and_luck_adjusted_intervals_cover_the_truth(judge):
    truth = many_short_games(Pubeval()).points
    matches = (Match(short_games(), Pubeval(), Random(), seed, judge=judge) for seed in range(300))
    results = [summarise(match.play_pairs(range(40)), GAME) for match in matches]
    for source in (results, [result.adjusted for result in results]):
        assert 0.92 <= coverage([each.ppg for each in source], truth.mean()) <= 0.99
        assert 0.92 <= coverage([each.win_rate for each in source], (truth > 0).mean()) <= 0.99


@pytest.mark.slow
def test_luck_adjustment_narrows_the_interval_and_changes_no_game(rlgames):
    for name, luck in (("raw", "false"), ("adjusted", "true")):
        succeeds(rlgames("evaluate", "player.checkpoint=novice", "games=200", f"luck={luck}", f"out={name}"))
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

    def open(self, loaded):
        careful, careless, started = Pubeval().open(loaded), Random().open(loaded), set()

        class Mixed(Agent):
            def choose(self, turn, stakes=None):
                seen = np.isin(turn.slots, list(started))
                started.update(turn.slots)
                return np.where(seen, careful.choose(turn), careless.choose(turn))

        return Mixed(loaded.game)


@pytest.mark.slow
def test_differences_by_decisions_cover_the_truth_where_first_order_is_exact():
    loaded, players = short_games(), {"careful": Pubeval(), "careless": RandomOnce()}
    long = {name: many_short_games(each) for name, each in players.items()}
    truth = (long["careless"].points - long["careful"].points).mean()
    few = {name: Scores(scores.points[:2], scores.costs) for name, scores in long.items()}
    estimates = []
    for seed in range(300):
        sampler = DecisionSampler(Match(loaded, Pubeval(), Random(), seed), tuple(players.values()), 20)
        estimates.append(tabulate(players, few, sampler.sample(range(30)).gains, GAME).differences[1].ppg)
    assert truth < -0.02
    assert np.mean([each.mean for each in estimates]) == pytest.approx(truth, abs=0.012)
    assert 0.92 <= coverage(estimates, truth) <= 0.99


def figures(folder):
    result = result_of(folder)
    return [(row["label"], row["ppg"], row["adjusted"], row["leaves"]) for row in result["rows"]], result["differences"]


@pytest.mark.slow
def test_a_grid_writes_its_tables(rlgames, rendered_figures):
    shown = succeeds(rlgames(*QUICK, "luck=true", "out=grid"))
    result = result_of("grid")
    rows = result["rows"]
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
    assert curves_in("grid") == {}

    succeeds(rlgames("evaluate", "player.checkpoint=novice", "games=12", "out=alone"))
    assert result_of("alone")["ppg"] == rows[0]["ppg"]


@pytest.mark.slow
def test_a_stopped_comparison_resumes_to_the_same_result_on_any_threads(rlgames, small_chunks):
    succeeds(rlgames(*QUICK, "threads=1", "out=whole"))
    with stopped_after(5):
        assert rlgames(*QUICK, "threads=3", "out=broken").status == 130
    saved = Path("broken/chunks.jsonl").read_text()
    Path("broken/chunks.jsonl").write_text(saved + '{"row": "0-p')

    assert "seed is 0, not 1" in refused(rlgames("compare", "resume=broken", "seed=1"))
    succeeds(rlgames("compare", "resume=broken", "threads=2"))
    assert Path("broken/chunks.jsonl").read_text().startswith(saved)
    assert figures("broken") == figures("whole")


def test_a_comparison_does_not_resume_with_another_network(rlgames):
    Path("mine").write_bytes(find_checkpoint("novice").read_bytes())
    succeeds(rlgames("compare", "checkpoint=mine", "plies=0", "games=2", "out=run"))
    Path("mine").write_bytes(find_checkpoint("best").read_bytes())
    assert "network mine is" in refused(rlgames("compare", "resume=run"))


def test_labelled_players(rlgames):
    words = ("+players.a.name=network", "+players.b.name=lookahead", "+players.b.plies=0", "+players.c.name=random")
    words += ("benchmark=null",)
    succeeds(
        rlgames("compare", *words, "checkpoint=novice", "games=40", "decision_games=10", "decision_trials=2", "out=run")
    )
    result = result_of("run")
    assert [row["player"].get("checkpoint") for row in result["rows"]] == ["novice", "novice", None]
    twins, unequal = result["differences"][:2], result["differences"][2:]
    assert all(each["ppg"]["mean"] == 0 and each["within_noise"] for each in twins)
    assert all(each["ppg"]["high"] < 0 and not each["within_noise"] for each in unequal)


def test_labels_stay_text():
    api.compare(api.CompareSettings(players={"=1+$x|$": Random()}, games=2, out="run"), quiet=True)
    assert "\n'=1+$x|$," in Path("run/rows.csv").read_text()
    assert r"| =1+\$x\|\$ |" in Path("run/table.md").read_text()
    assert json.loads(Path("run/result.json").read_text())["rows"][0]["label"] == "=1+$x|$"


@pytest.mark.slow
def test_decisions_between_unlike_players_must_be_asked_for_and_are_flagged(rlgames):
    words = ("compare", "players={r:{name:random},n:{name:network}}", "games=400", "benchmark=null")
    assert "decisions" not in succeeds(rlgames(*words))
    shown = succeeds(rlgames(*words, "decision_games=20", "decision_trials=6", "out=run"))
    assert "unreliable: the games disagree" in shown
    assert "from games of network against pubeval" in shown
    seconds = result_of("run")["wall_seconds"]
    succeeds(rlgames("compare", "resume=run"))
    assert result_of("run")["wall_seconds"] == seconds > 0


@pytest.mark.slow
def test_every_output_names_the_networks_and_the_sample(rlgames):
    players = "players={old:{name:network,checkpoint:novice},new:{name:rollout,trials:2,truncate:0,drop:null}}"
    words = ("games=4", "luck=true", "judge=novice", "opponent=network", "decision_games=6", "decision_trials=7")
    words += ("benchmark=null",)
    shown, result = succeeds(rlgames("compare", players, *words, "out=run")), result_of("run")
    novice, best = ({"name": name, "weights": digest_of(load_network(name))} for name in ("novice", "best"))
    assert [row["network"] for row in result["rows"]] == [novice, best]
    stand_in = {"label": "network", "network": best}
    sample = {"games": 6, "trials": 7, "player": stand_in, "opponent": stand_in, "cut_off": 0, "trials_cut_off": 0}
    assert [each["sample"] for each in result["differences"]] == [None, sample]

    novice_text, best_text = (f"{each['name']} (weights {each['weights']})" for each in (novice, best))
    for text in (shown, Path("run/table.md").read_text()):
        text = " ".join(text.replace("|", "").split())
        for part in (
            f"old: network checkpoint=novice, with {novice_text}",
            f"new: rollout trials=2 truncate=0 drop=null, with {best_text}",
            f"opponent's network is {best_text}",
            f"judge's network is {novice_text}",
            "network against network: 6 games, with 7 trials",
            f"The stand-in's network is {best_text}",
        ):
            assert part in text

    rows, differences = (
        list(csv.DictReader(Path(f"run/{name}.csv").read_text().splitlines())) for name in ("rows", "differences")
    )
    assert [row["network.weights"] for row in rows] == [novice["weights"], best["weights"]]
    assert (rows[0]["opponent.network.weights"], rows[0]["judge.network.name"]) == (best["weights"], "novice")
    for line, record in zip(rows + differences, result["rows"] + result["differences"], strict=True):
        assert line.items() >= {key: str(value) for key, value in flatten(record).items() if value is not None}.items()
    assert float(np.float32(mean := result["rows"][0]["adjusted"]["ppg"]["mean"])) != mean


@pytest.mark.parametrize("kind", PLAYERS.values())
def test_players_that_differ_have_different_labels(kind):
    texts = ["a", "null", "a prune=True", "'a prune=True'", "m.py:f", "random"]
    values = [None, True, False, 1, 2, 0.5, *texts, {"a": 1}, {"a": "1"}, {"a": None}]
    settings = [(field.name, value) for field in fields(kind) for value in values]
    players = {}
    for chosen in combinations_with_replacement(settings, 2):
        with suppress(InputError):
            player = kind(**dict(chosen))
            assert players.setdefault(player.label, player) == player
    assert len(players) >= len(fields(kind))


def test_labels_hold_what_is_not_the_default():
    players = (Rollout(), Rollout(drop=None), Mcts(seconds=2), Mcts(simulations=None), Network("a b"))
    labels = ["rollout", "rollout drop=null", "mcts seconds=2.0", "mcts", "network checkpoint='a b'"]
    assert [player.label for player in players] == labels


@pytest.mark.slow
@pytest.mark.filterwarnings("error:.*log.*scale")
@pytest.mark.parametrize("busy", [(), ("a",)])
def test_a_cpu_clock_that_has_not_ticked_gives_no_false_figure(rlgames, monkeypatch, busy):
    ticks, choose, axes = [], RandomAgent.choose, []

    def ticking(agent, turn, stakes):
        ticks.extend(busy)
        return choose(agent, turn)

    monkeypatch.setattr(RandomAgent, "choose", ticking)
    monkeypatch.setattr(time, "thread_time", lambda: len(ticks) / 64)
    monkeypatch.setattr(comparisons, "save_figure", lambda figure, *_: axes.extend(figure.axes) or bytes(24))
    shown = succeeds(
        rlgames("compare", "players={a:{name:random},b:{name:pubeval}}", "games=4", "threads=1", "out=run")
    )
    assert shown.count("too short to time") == 3 * (2 - len(busy))
    assert ("Estimated time left" in shown) == bool(busy)
    assert result_of("run")["rows"][1]["cpu_seconds"] == 0
    assert axes[0].get_xlim()[0] <= 0  # so that row b is in the picture
    succeeds(rlgames("evaluate", "player=pubeval", "games=4"))
