"""`compare` on a benchmark. Its small file has no games or weights, which the tests of `grade` cover."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml

from rlgames import api
from rlgames.errors import InputError
from rlgames.evaluation.series import benchmark, sizes
from rlgames.evaluation.series.benchmark import Benchmark, BenchmarkChunk, Grader
from rlgames.evaluation.series.sizes import decision_seconds, sized
from rlgames.games.backgammon import GAME
from rlgames.players import Lookahead, Network, Rollout
from rlgames.players.loaded import LoadedPlayers
from rlgames.players.rollout import RolloutAgent
from rlgames.reporting.comparison_figures import candidates_figure, heat_maps
from tests.stopping import stopped_after
from tests.support import DATA, refused, result_of, rows, succeeds

FILE = DATA / "move_quality.jsonl"
GRID = {"checkpoint": "novice", "truncate": [1, 3], "candidates": [2, 3], "trials": [4, 8]}
STUDY = {"truncate": [1, 2, 5, 11], "candidates": [2, 3, 5], "trials": [36, 144]}


def words(keys):
    return [f"{key}={value}".replace(" ", "") for key, value in keys.items()]


def first_rows(count):
    Path("few.jsonl").write_text("\n".join(map(json.dumps, rows("move_quality")[:count])))
    return "few.jsonl"


def test_the_benchmark_ranks_the_rows_with_the_figures_of_grade(rlgames):
    file = first_rows(150)
    players = "players={r:{name:random},n:{name:network},same:{name:lookahead,plies:0},p:{name:pubeval}}"
    shown = succeeds(rlgames("compare", players, f"benchmark={file}", "games=0", "seed=3", "out=run"))
    result = result_of("run")
    alone = api.grade(api.GradeSettings(player="random", positions=file, seed=3), quiet=True)
    by_label = {row["label"]: row for row in result["rows"]}
    assert by_label["r"]["pr"] == pytest.approx(vars(alone.pr))
    assert [row["games"] for row in result["rows"]] == [0] * 4
    assert len(result["differences"]) == 6
    for each in result["differences"]:
        first, second = (by_label[each[side]]["pr"]["mean"] for side in "ab")
        assert (each["method"], each["pr"]["mean"]) == ("benchmark", pytest.approx(first - second))
        assert each["within_noise"] == ({each["a"], each["b"]} == {"n", "same"})
    cheaper = min(("n", "same"), key=lambda label: by_label[label]["benchmark_cost"]["cpu_seconds"])
    assert (result["ranked_by"], result["cheapest_good"], by_label[cheaper]["on_frontier"]) == (
        "benchmark",
        cheaper,
        True,
    )
    assert f"({cheaper})" in shown.splitlines()[-2]
    verdicts = {line.split()[0] + line.split()[2]: line.split()[-1] for line in shown.splitlines() if " − " in line}
    assert (verdicts["nr"], verdicts["pn"]) == ("better", "worse")


def test_rollouts_that_share_their_work_choose_as_they_do_alone():
    players = api.CompareSettings(truncate=[1, 3, 4], candidates=[2, 5], trials=[3, 6]).rows()
    players |= {"raw": Rollout(candidates=5, trials=6, truncate=3, luck=False, window=None)}
    players |= {"full": Rollout(candidates=2, trials=1, truncate=None, luck=False, window=None)}
    players |= {f"searched {cut}": Rollout(candidates=3, trials=3, truncate=cut, searched_turns=2) for cut in (2, 3)}
    grader = Grader(LoadedPlayers.prepare(GAME, players.values()), players, Benchmark.read(GAME, str(FILE), 32), 0)
    equities, leaves, analyse = [], [], RolloutAgent.analyse

    def watched(agent, *turn, **keys):
        equities.append((analysis := analyse(agent, *turn, **keys)).equities.tobytes())
        leaves.append(agent.leaves)
        return analysis

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(RolloutAgent, "analyse", watched)
        together = grader(BenchmarkChunk(tuple(players), range(32)))
        alone = [grader(BenchmarkChunk((label,), range(32))) for label in players]
    count = len(players)
    assert sorted(equities[:count]) == sorted(equities[count:])
    assert len(set(equities)) == count
    assert together.losses.tolist() == [each.losses[0].tolist() for each in alone]
    assert sum(leaves[:count]) < 0.4 * sum(leaves[count:])


@pytest.mark.slow
def test_a_grid_resumes_within_its_benchmark_and_is_timed_alone(rlgames, monkeypatch):
    monkeypatch.setattr(benchmark, "FEWEST_ALONE", 8)
    command = ("compare", *words(GRID), "plies=[0]", f"benchmark={first_rows(60)}", "benchmark_decisions=40", "games=2")
    shown = succeeds(rlgames(*command, "threads=1", "out=whole"))
    assert [line.split()[-1] for line in shown.splitlines() if line.startswith("row ")][-1] == "ms"
    assert ("verdict by games" in shown, "verdict by games" in Path("whole/table.md").read_text()) == (False, True)
    assert "Graded on 40 of the 60 decisions" in shown
    assert [row["benchmark_cost"]["decisions"] for row in result_of("whole")["rows"]] == [40] + [8] * 8
    with stopped_after(10):
        rlgames(*command, "threads=3", "out=run")
    saved = Path("run/chunks.jsonl").read_text()

    first_rows(61)
    assert "the digest of benchmark is" in refused(rlgames("compare", "resume=run"))
    first_rows(60)
    assert "of the benchmark saved" in succeeds(rlgames("compare", "resume=run"))
    assert Path("run/chunks.jsonl").read_text().startswith(saved)
    whole, resumed = result_of("whole"), result_of("run")
    assert resumed["differences"] == whole["differences"]
    assert [(row["pr"], row["ppg"]) for row in resumed["rows"]] == [(row["pr"], row["ppg"]) for row in whole["rows"]]
    assert {each["method"] for each in whole["differences"]} == {"benchmark", "games"}


@pytest.mark.slow
def test_the_figures_of_a_grid_show_each_rows_pr():
    result = api.compare(api.CompareSettings(**GRID, plies=[0], benchmark=first_rows(40), games=0), quiet=True)
    pr = result.table.dropna(subset="trials").set_index(["trials", "truncate", "candidates"])["pr"].sort_index()
    assert pr.nunique() > 4
    for axes, trials in zip(candidates_figure(result, "").axes, (4, 8), strict=True):
        lines = {each.get_label(): list(each.lines[0].get_ydata()) for each in axes.containers}
        assert lines.pop("no search") == pytest.approx([result.rows[0].pr.mean])
        assert lines == {f"rollout cut at {cut}": pytest.approx(pr[trials, cut].tolist()) for cut in (1, 3)}
        assert axes.yaxis_inverted()
    cells = [text.get_text().split()[0] for axes in heat_maps(result, "").axes for text in axes.texts]
    assert cells == [f"{mean:.3f}" for mean in pr]
    assert Path(result.folder, "candidates.png").exists()


@pytest.mark.slow
def test_with_the_cube_games_rank_the_rows(rlgames):
    command = ("compare", "players=[random,network]", f"benchmark={first_rows(60)}", "match_length=1", "matches=2")
    shown = succeeds(rlgames(*command, "out=run"))
    assert "games rank the rows" in shown
    assert "No two rows differ beyond noise. More games" in shown
    result = result_of("run")
    assert [each["within_noise"] for each in result["differences"]] == [True, False]
    assert (result["ranked_by"], sum(row["on_frontier"] for row in result["rows"])) == ("games", 1)


def test_part_of_a_sorted_file_is_a_fair_sample():
    few, more = (Benchmark.read(GAME, str(FILE), count) for count in (200, 300))
    assert few.numbers.tolist() == more.numbers[:200].tolist()
    assert np.mean(few.numbers) / few.size == pytest.approx(0.5, abs=0.06)


@pytest.fixture
def long_benchmark(monkeypatch):
    monkeypatch.setattr(sizes, "count_of_rows", lambda *_: 10_000)


def size_of(**keys):
    settings = sized(api.CompareSettings(**keys))
    assert sized(settings) == settings
    return settings.benchmark_decisions, settings.games


def test_the_default_sizes_suit_the_rows(long_benchmark):
    assert size_of(players=["random", "network"]) == (10_000, 1000)
    decisions, games = size_of(plies=[0, 1, 2], candidates=[2, 5])
    assert (decisions, 27 * games / decisions) == (10_000, pytest.approx(1 / 3, rel=0.15))
    assert 2500 < size_of(**STUDY)[0] == size_of(**STUDY, games=0)[0] < 10_000
    assert size_of(**STUDY, prune=False)[0] < size_of(**STUDY)[0] / 3
    assert size_of(plies=[4], candidates=[9], prune=False) == (100, 2)
    assert size_of(**STUDY, benchmark_decisions=10**6)[0] == 10_000
    assert size_of(**STUDY, benchmark=None) == (None, 1000)


def test_a_short_match_gets_a_short_benchmark_unless_one_is_named(long_benchmark):
    assert size_of(**STUDY, games=4) == (4 * 27, 4)
    assert size_of(**STUDY, match_length=5, matches=2)[0] < 300
    assert size_of(**STUDY, half_width=1)[0] == 100 * 27
    assert size_of(players=["random", "network"], games=4) == (10_000, 4)
    assert size_of(checkpoint="mine", plies=[1], games=4)[0] < size_of(plies=[1], games=4)[0] / 5
    assert size_of(**STUDY, games=4, benchmark="shipped:benchmark") == (size_of(**STUDY)[0], 4)


@pytest.mark.slow
def test_the_estimates_of_cost_follow_the_leaves_that_are_valued():
    """The sizes rest on them, so this fails when a search has become much cheaper or dearer."""
    players = [Lookahead(plies=1, prune=False), Lookahead(), Rollout(), Rollout(candidates=2, trials=36, truncate=11)]
    file = first_rows(16)
    grades = (api.grade(api.GradeSettings(player=player, positions=file), quiet=True) for player in players)
    per_leaf = [decision_seconds(player) / each.leaves for player, each in zip(players, grades, strict=True)]
    assert max(per_leaf) < 4 * min(per_leaf)


def test_cfg_job_shows_the_sizes_that_the_folder_gets(rlgames):
    command = ("compare", "plies=[1]", "candidates=[1]", "opponent=random", f"benchmark={first_rows(20)}", "out=run")
    shown = yaml.safe_load(succeeds(rlgames(*command, "--cfg", "job")))
    succeeds(rlgames(*command))
    assert shown == yaml.safe_load(Path("run/config.yaml").read_text())
    assert shown["benchmark_decisions"] == 20


def test_only_backgammon_has_a_benchmark_by_default():
    found = [api.CompareSettings(game=game).benchmark for game in ("backgammon", "nackgammon", "connect_four")]
    assert found == ["shipped:benchmark", None, None]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"games": 0, "benchmark": None}, "games: must be at least 2 without"),
        ({"games": 0, "cube": True}, "cube: is for games"),
        ({"games": 0, "half_width": 1}, "half_width: is for games"),
        ({"benchmark": None, "benchmark_decisions": 5}, "benchmark_decisions: needs"),
        ({"benchmark": "lost.jsonl"}, "benchmark: cannot read lost.jsonl"),
        ({"benchmark": DATA / "cube_decisions.jsonl"}, "line 1: a backgammon row must be"),
        ({"game": "hypergammon", "benchmark": "shipped:benchmark"}, "ships no `benchmark` for hypergammon"),
        ({"game": "connect_four", "benchmark": DATA / "connect_four_solved.jsonl"}, "has scores, and a PR needs"),
        ({"rollout": {"luck": False}}, "rollout: is for the grid's rollouts"),
        ({"trials": [2], "rollout": {"lack": False}}, "rollout.lack: there is no such key"),
        ({"trials": [2], "rollout": {"truncate": 3}}, "rollout.truncate: the grid sets that"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_refused_and_leaves_no_folder(keys, cause):
    with pytest.raises(InputError, match=cause):
        api.compare(api.CompareSettings(**keys, out="run"))
    assert not Path("run").exists()


def test_prune_and_rollout_reach_the_rows():
    grid = api.CompareSettings(plies=[0, 1], candidates=[2], trials=[9], prune=False, rollout={"window": None})
    rollout = Rollout(candidates=2, trials=9, window=None, prune=False)
    assert list(grid.rows().values()) == [Network(prune=False), Lookahead("best", 1, 2, False), rollout]
    assert api.CompareSettings.from_dict(grid.to_dict()) == grid
    labelled = api.CompareSettings(players={"a": Network(), "b": Network(prune=True), "c": "random"}, prune=False)
    assert [getattr(row, "prune", None) for row in labelled.rows().values()] == [False, True, None]


def test_a_folder_cannot_name_the_code_of_a_grids_base(rlgames):
    Path("mine.py").write_text("open('ran', 'w').close()\ndef first(decision):\n    return decision.moves[0]\n")
    grid = ("truncate=[0]", "trials=[1]", "candidates=[1]", "rollout.base=mine.py:first", "benchmark=null", "games=2")
    with stopped_after(0):
        rlgames("compare", *grid, "out=run")
    Path("ran").unlink()
    assert "mine.py:first" in refused(rlgames("compare", "resume=run"))
    assert not Path("ran").exists()
    succeeds(rlgames("compare", "resume=run", "trust=[mine.py:first]"))


def test_a_base_takes_the_comparisons_network_and_pruning():
    players = {"deep": {"name": "rollout", "base": "lookahead"}, "alone": {"name": "rollout", "base": "pubeval"}}
    rows = api.CompareSettings.from_dict({"checkpoint": "novice", "prune": False, "players": players}).rows()
    assert (rows["deep"].checkpoints, rows["deep"].base.prune, rows["alone"].checkpoints) == (("novice",), False, ())
    with pytest.raises(InputError, match="must be the grid's one `checkpoint`"):
        api.CompareSettings(checkpoint="novice", trials=[2], rollout={"base": "lookahead"})


def test_a_grid_says_what_its_rollouts_are(capsys):
    keys = {"candidates": [1, 2], "trials": [2], "rollout": {"base": "pubeval"}, "benchmark_decisions": 3}
    api.compare(api.CompareSettings(games=0, **keys))
    assert "The rows play with no network. The rollouts have base=pubeval" in " ".join(capsys.readouterr().out.split())
    with pytest.raises(InputError, match="opponent: is for games"):
        api.CompareSettings(games=0, opponent="random")
