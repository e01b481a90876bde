import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import Mock

import pytest
import yaml

from rlgames import api
from rlgames.cli.commands import COMMANDS, written_out
from rlgames.games import game_names
from rlgames.reporting.terminal import Terminal
from tests.stand_in_gpu import stand_in_gpu
from tests.support import ROOT, TINY, refused, result_of, succeeds


def composed(rlgames, command, *words):
    return yaml.safe_load(succeeds(rlgames(command, *words, "device=cpu", "--cfg", "job")))


@pytest.mark.parametrize("command", ["train", "evaluate", "compare", "analyze"])
def test_the_command_line_has_the_defaults_of_python(rlgames, command):
    assert composed(rlgames, command) == written_out(COMMANDS[command].schema(device="cpu")).to_dict()


@pytest.mark.parametrize(
    ("words", "has_gpu"),
    [
        *((f"game={game}", False) for game in game_names()),
        ("init=novice games=1000", False),
        ("experiment=champion_cube", False),
        (
            "extend=earlier td.final_fraction=0.5 eval.players.mcts.batch=3",
            False,
        ),
        ("experiment=novice optim.name=sgd", False),
        ("", True),
        ("experiment=champion init=best_1", True),
    ],
)
def test_cfg_job_prints_the_config_that_the_run_writes_and_that_config_repeats_it(rlgames, monkeypatch, words, has_gpu):
    """The run ends before its first game, since each game would have to be compiled."""
    monkeypatch.setattr("rlgames.api.training.ready_workers", lambda _: Mock(side_effect=KeyboardInterrupt))
    shutil.copytree(ROOT / "tests/stored/format_1_folders/finished", "earlier")
    words = ("train", *words.split(), "eval.exact=false", "out=run")
    with stand_in_gpu() if has_gpu else nullcontext():
        shown = succeeds(rlgames(*words, "--cfg", "job"))
        assert rlgames(*words).status == 130
    assert shown == Path("run/config.yaml").read_text("utf-8")
    assert bool(yaml.safe_load(shown)["td"]["games_at_once"]) == has_gpu
    assert shown == succeeds(rlgames("train", "experiment=run/config.yaml", "--cfg", "job"))


def test_a_run_says_what_it_dropped_and_its_config_shows_on_resuming(rlgames):
    words = (
        "train",
        "experiment=novice",
        "optim.name=sgd",
        "games=20",
        "eval.opponents=[]",
        "tag=\\${seed}",
        "out=run",
    )
    shown = succeeds(rlgames(*words, "--cfg", "job"))
    assert "so this run drops its optim.schedule=constant" in " ".join(succeeds(rlgames(*words)).split())
    assert shown == Path("run/config.yaml").read_text("utf-8")
    for again in ("resume=run", "experiment=run/config.yaml"):
        assert shown == succeeds(rlgames("train", again, "--cfg", "job"))
    assert "tag: ${seed}" in shown


@pytest.mark.parametrize("command", COMMANDS)
def test_help_lists_every_key(rlgames, command):
    assert command in rlgames("--help").out
    shown = rlgames(command, "--help").out
    assert all(key in shown for key in composed(rlgames, command))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("trian", "Did you mean train?"),
        ("train gmaes=5", "gmaes: there is no such key. Did you mean games?"),
        ("train +gmaes=5", "gmaes: there is no such key. Did you mean games?"),
        ("train td.lam=nan", "td.lam: must be a finite number"),
        ("train td.lam=0.1,0.2", "--multirun"),
        ("train td=3", "td: must be a group of keys"),
        ("train games=10 minutes=1", "not both"),
        ("train games", "cannot read 'games'"),
        ("train games=${nothing}", "nothing"),
        ("train eval.players.mine.plies=1", "eval.players.mine.name: there is no player"),
        ("train experiment=novise", "Did you mean novice?"),
        ("train device=cuda:99", "device: cuda:99 is not available"),
        ("train resume=nowhere", "nowhere"),
        ("evaluate opponent=pubevl", "Did you mean pubeval?"),
        ("evaluate player.checkpont=best", "player.checkpont: there is no such key. Did you mean checkpoint?"),
        ("evaluate player=pubeval player.checkpoint=best", "player.checkpoint: there is no such key"),
        ("evaluate player=pubeval device=cuda:99", "not available"),
        ("evaluate player=mcts player.seconds=1 player.simulations=5", "not both"),
        ("evaluate game=connect_four player.checkpoint=novice", "ships no network `novice` for connect_four"),
        ("evaluate game=connect_four player=pubeval", "cannot play connect_four"),
        ("evaluate game=connect_four player=mcts opponent=random luck=true", "no dice to adjust for"),
        ("evaluate luck=true judge=nothing", "checkpoint nothing does not exist"),
        ("evaluate opponent=gnubg opponent.program=no-such-gnubg", "apt-get install gnubg"),
        ("grade game=nackgammon", "positions: rlgames ships no `benchmark` for nackgammon"),
        ("grade positions=nothing.jsonl", "cannot read nothing.jsonl"),
        ("analyze player=pubeval", "dice: give the roll"),
        ("analyze dice=31 position=AQAAAAAAAAAAAA", "already over"),
        ("analyze dice=31 position=AAAAAgAAAAAAAA", "already over"),
        ("analyze game=connect_four player=mcts dice=31", "has none"),
        ("analyze game=connect_four player=mcts player.playout=pubeval", "for backgammon"),
        ("analyze game=connect_four player=mcts position=1111111", "move 7 is 1"),
        ("analyze game=connect_four player=mcts position=1212121", "already over"),
        ("analyze game=tic_tac_toe player=mcts position=55", "move 2 is 5"),
        ("evaluate player=5", "player: must be a name"),
        ("evaluate judge=~nobody-here/x", "does not exist"),
        ("evaluate seed=" + "9" * 400, "seed: must be"),
        ("evaluate -m seed=0,1 --cfg job", "Leave out --multirun"),
        ("play game=connect_four opponent.simulation=5", "Did you mean simulations?"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(rlgames, line, cause):
    message = refused(rlgames(*line.split()))
    assert cause in message
    assert message.count("\n") == 1
    assert not list(Path().iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("error", "cause"), [(MemoryError(), "out of memory"), (MemoryError("8 GiB"), "out of memory: 8 GiB")]
)
def test_a_memory_error_says_what_it_is(rlgames, monkeypatch, error, cause):
    monkeypatch.setattr(api, "evaluate", Mock(side_effect=error))
    assert rlgames("evaluate") == (1, "", f"rlgames: error: {cause}\n")
    assert f"00 failed, and the sweep goes on: {cause}\n" in rlgames("evaluate", "-m").err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("train --help", "numba torch"),
        ("train experiment=champion init=best td.lam=2", "numba torch"),
        ("evaluate player=pubeval opponent=random games=2", "torch"),
    ],
)
def test_heavy_libraries_load_only_when_needed(line, unwanted):
    script = f"import sys; from rlgames.cli.main import run; run({line.split()}); print(*sys.modules, file=sys.stderr)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr.split()
    assert "hydra" in loaded
    assert not set(loaded) & set(unwanted.split())


@pytest.mark.slow
def test_paths_may_hold_odd_characters(rlgames, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    name = "λ=0.7, l'été [1]"
    succeeds(rlgames("train", *TINY, "games=20", f"out=~/{name}"))
    succeeds(rlgames("train", f"resume=~/{name}"))
    succeeds(rlgames("evaluate", f"player.checkpoint=home/{name}", "games=2", "out=007"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["007", "home"]


@pytest.mark.slow
def test_a_sweep_gives_each_run_a_named_folder_and_outlives_a_failure(rlgames):
    message = refused(rlgames("train", *TINY, "td.lam=0,7,1", "-m", "games=20", "out=sweep"))
    assert "01_td.lam=7 failed" in message
    assert [result_of(f"sweep/{name}")["games"] for name in ("00_td.lam=0", "02_td.lam=1")] == [20, 20]


def test_a_sweep_without_a_folder_gets_one(rlgames):
    succeeds(rlgames("evaluate", "--multirun", "player=random,pubeval", "games=2"))
    assert len(list(Path().glob("runs/evaluate/*/*/result.json"))) == 2
    assert [path.name for path in Path().iterdir()] == ["runs"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_users_own_experiment_file(rlgames, encoding):
    Path("mön=1.yaml").write_bytes("# λ\r\n\r\nminutes: 2\r\ntd:\r\n  lam: 0.1\r\n".encode(encoding))
    settings = api.TrainSettings(experiment="mön=1.yaml", device="cpu")
    assert composed(rlgames, "train", "experiment=mön=1.yaml") == settings.to_dict()
    assert (settings.games, settings.minutes, settings.td.lam) == (None, 2, 0.1)
    assert composed(rlgames, "train", "experiment=mön=1.yaml", "games=100_000")["minutes"] is None


@pytest.mark.parametrize(
    ("text", "cause"), [("td: {lambda: 1}", "Did you mean lam?"), ("a: 1\na: 2", "not plain YAML")]
)
def test_a_bad_experiment_file_is_refused(rlgames, text, cause):
    Path("mine.yaml").write_text(text)
    assert cause in refused(rlgames("train", "experiment=mine.yaml"))


def test_a_typed_key_replaces_its_rival_in_a_preset_or_a_default(rlgames):
    Path("timed.yaml").write_text("eval: {every: 7, players: {mcts: {seconds: 1, simulations: null}}}")
    periodic = composed(rlgames, "train", "experiment=timed.yaml", "eval.players.mcts.simulations=5", "eval.points=3")[
        "eval"
    ]
    assert (periodic["players"]["mcts"]["seconds"], periodic["points"]) == (None, 3)
    mcts = composed(rlgames, "train", "eval.players.mcts.seconds=1")["eval"]["players"]["mcts"]
    assert (mcts["simulations"], mcts["checkpoint"]) == (None, "novice")


def test_own_code_is_text_alone_and_in_a_list_or_dictionary(rlgames):
    assert composed(rlgames, "train", "algorithm=à b.py:A")["algorithm"] == "à b.py:A"
    assert composed(rlgames, "train", "td.opponent={name:a.py:A}")["td"]["opponent"]["code"] == "a.py:A"
    assert list(composed(rlgames, "compare", "players=[random,a.py:A]")["players"]) == ["random", "a.py:A"]


def test_a_wide_table_is_shown_in_parts(capsys):
    Terminal().table(["name", "a", "b", "c"], [["row", "x" * 40, "y" * 40, "z" * 40]])
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if line.startswith("row")]
    assert rows == [["row", "x" * 40, "y" * 40], ["row", "z" * 40]]


@pytest.mark.slow
def test_hydras_own_features_see_the_defaults(rlgames):
    assert composed(rlgames, "train", "model.hidden.1=32")["model"]["hidden"] == [128, 32, 64]
    assert composed(rlgames, "evaluate", "player=lookahead", "~player.plies")["player"]["plies"] == 2
    shown = composed(rlgames, "train", "experiment=champion", "~td.luck", "~games", "~eval.stride.mcts")
    assert (shown["td"]["luck"], shown["games"], shown["eval"]["stride"]) == (False, 600_000, {})
    assert "Did you mean stride?" in rlgames("train", "~eval.strid.mcts").err
    assert yaml.safe_load(rlgames("evaluate", "--cfg", "job", "-p", "player").out)["checkpoint"] == "best"
    assert composed(rlgames, "train", "optim.name=adam", "tag=rate-${optim.lr}")["tag"] == "rate-0.003"
    Path("own/extra").mkdir(parents=True)
    Path("own/extra/short.yaml").write_text("# @package _global_\ngames: 30")
    assert composed(rlgames, "train", "-cd", "own", "+extra=short")["games"] == 30
    words = ("evaluate", "-m", "seed=0,1", "games=2", "out=${player.name}/${judge}", "hydra.sweep.subdir=${luck}")
    succeeds(rlgames(*words))
    assert len(list(Path("network/best").glob("0*/result.json"))) == 2
