import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
import yaml

from rlgames import api
from rlgames.cli.commands import COMMANDS
from rlgames.errors import InputError
from rlgames.reporting.terminal import Terminal
from tests.support import ROOT, TINY, result_of


def composed(rlgames, command, *words):
    status, shown, _ = rlgames(command, *words, "--cfg", "job")
    assert status == 0
    return {key: value for key, value in yaml.safe_load(shown).items() if key != "resume"}


@pytest.mark.parametrize("command", ["train", "evaluate", "compare", "analyze"])
def test_configs_and_schemas_have_the_same_defaults(rlgames, command):
    schema = COMMANDS[command].schema
    config = composed(rlgames, command)
    assert schema.from_dict(config) == schema()
    assert config.keys() == schema().to_dict().keys()


@pytest.mark.parametrize("preset", [path.stem for path in (ROOT / "configs/experiment").glob("*.yaml")])
def test_presets_fit_the_schema_and_yield_to_a_budget(rlgames, preset):
    settings = api.TrainSettings.from_dict(composed(rlgames, "train", f"experiment={preset}", "minutes=2"))
    assert (settings.games, settings.minutes) == (None, 2)
    assert settings != api.TrainSettings(minutes=2)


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
        ("train td.lambda=0.5", "td.lambda: there is no such key. Did you mean lam?"),
        ("train td.lam=1.5", "td.lam: must be from 0 to 1, not 1.5"),
        ("train td.lam=nan", "td.lam: must be a finite number"),
        ("train td.lam=0.1,0.2", "--multirun"),
        ("train td=3", "td: must be a group of keys"),
        ("train games=0", "games: must be from 1"),
        ("train games=1.5", "games: must be a whole number"),
        ("train games=true", "games: must be a whole number"),
        ("train games=10 minutes=1", "not both"),
        ("train games", "cannot read 'games'"),
        ("train games=${nothing}", "nothing"),
        ("train seed=null", "seed: must be a whole number"),
        ("train model.hidden=[]", "model.hidden: needs from 1"),
        ("train model.hidden=[1000000]", "model.hidden: must be from 1 to 8,192"),
        ("train optim.name=adma", "Did you mean adam?"),
        ("train optim.lr=-1", "optim.lr: must be from"),
        ("train eval.opponents=[pubevl]", "Did you mean pubeval?"),
        ("train eval.players.mine.plies=1", "eval.players.mine.name: there is no player"),
        ("train +eval.players.mine.name=randon", "eval.players.mine.name: there is no player"),
        ("train experiment=gpus", "Did you mean gpu?"),
        ("train device=cuda:99", "device: cuda:99 is not available"),
        ("train resume=nowhere", "nowhere"),
        ("evaluate games=101", "games: must be even"),
        ("evaluate game=chess", "there is no game 'chess'"),
        ("evaluate opponent=pubevl", "Did you mean pubeval?"),
        ("evaluate player.checkpont=best", "player.checkpont: there is no such key. Did you mean checkpoint?"),
        ("evaluate player=pubeval player.checkpoint=best", "player.checkpoint: there is no such key"),
        ("evaluate player=pubeval device=cuda:99", "not available"),
        ("evaluate player=lookahead player.plies=9", "player.plies: must be from 0 to 4"),
        ("evaluate player=mcts player.seconds=1 player.simulations=5", "not both"),
        ("evaluate player=mcts player.checkpoint=best player.playout=random", "only one of the two"),
        ("evaluate game=connect_four player.checkpoint=novice", "ships no network `novice` for connect_four"),
        ("evaluate game=connect_four player=pubeval", "cannot play connect_four"),
        ("evaluate game=connect_four player=mcts opponent=random luck=true", "no dice to adjust for"),
        ("evaluate luck=true judge=nothing", "checkpoint nothing does not exist"),
        ("evaluate opponent=gnubg opponent.program=no-such-gnubg", "apt-get install gnubg"),
        ("compare plies=[]", "nothing to compare"),
        ("compare plies=[1] players={a:{name:random}}", "not both"),
        ("compare players={a:{name:random,plies:1}}", "players.a.plies: there is no such key"),
        ("grade", "positions: needs a value"),
        ("grade positions=nothing.jsonl", "cannot read nothing.jsonl"),
        ("analyze player=pubeval", "dice: give the roll"),
        ("analyze dice=71", "dice: must be two numbers"),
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
        ("compare candidates=[]", "candidates: needs"),
        ("play game=connect_four opponent.simulation=5", "Did you mean simulations?"),
        ("evaluate threads=0", "threads: must be from 1"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(rlgames, line, cause):
    status, _, message = rlgames(*line.split())
    assert status == 2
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


def test_settings_are_checked_in_python_too():
    with pytest.raises(InputError, match="lam: must be from 0 to 1"):
        api.TdSettings(lam=2)
    assert api.TrainSettings(games=1e5, out=Path("a")).to_dict()["games"] == 100_000


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("train --help", "numba torch"),
        ("train td.lam=2", "numba torch"),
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
    assert rlgames("train", *TINY, "games=20", f"out=~/{name}").status == 0
    assert rlgames("train", f"resume=~/{name}").status == 0
    assert rlgames("evaluate", f"player.checkpoint=home/{name}", "games=2", "out=007").status == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["007", "home"]


@pytest.mark.slow
def test_a_sweep_gives_each_run_a_named_folder_and_outlives_a_failure(rlgames):
    status, _, message = rlgames("train", *TINY, "td.lam=0,7,1", "-m", "games=20", "out=sweep")
    assert status == 2
    assert "01_td.lam=7 failed" in message
    assert [result_of(f"sweep/{name}")["games"] for name in ("00_td.lam=0", "02_td.lam=1")] == [20, 20]


def test_a_sweep_without_a_folder_gets_one(rlgames):
    assert rlgames("evaluate", "--multirun", "player=random,pubeval", "games=2").status == 0
    assert len(list(Path().glob("runs/evaluate/*/*/result.json"))) == 2
    assert [path.name for path in Path().iterdir()] == ["runs"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_users_own_experiment_file(rlgames, encoding):
    Path("mön=1.yaml").write_bytes("# λ\r\n\r\nminutes: 2\r\ntd:\r\n  lam: 0.1\r\n".encode(encoding))
    settings = api.TrainSettings.from_dict(composed(rlgames, "train", "experiment=mön=1.yaml"))
    assert (settings.games, settings.minutes, settings.td.lam) == (None, 2, 0.1)
    assert composed(rlgames, "train", "experiment=mön=1.yaml", "games=100_000")["minutes"] is None


@pytest.mark.parametrize(
    ("text", "cause"), [("td: {lambda: 1}", "Did you mean lam?"), ("td: [", "not plain YAML"), ("", "keys and values")]
)
def test_a_bad_experiment_file_is_refused(rlgames, text, cause):
    Path("mine.yaml").write_text(text)
    status, _, message = rlgames("train", "experiment=mine.yaml")
    assert (status, cause in message) == (2, True)


def test_simulations_replace_a_presets_seconds(rlgames):
    Path("timed.yaml").write_text("eval.players.mcts: {seconds: 1, simulations: null}")
    words = ("experiment=timed.yaml", "eval.players.mcts.simulations=5", "games=20", "out=run")
    assert rlgames("train", *TINY, *words).status == 0
    assert yaml.safe_load(Path("run/config.yaml").read_text())["eval"]["players"]["mcts"]["seconds"] is None


def test_a_wide_table_is_shown_in_parts(capsys):
    Terminal().table(["name", "a", "b", "c"], [["row", "x" * 40, "y" * 40, "z" * 40]])
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if line.startswith("row")]
    assert rows == [["row", "x" * 40, "y" * 40], ["row", "z" * 40]]


def test_experiment_files_with_like_names_stay_apart(rlgames):
    for name, lam in (("é", 0.1), ("è", 0.2)):
        Path(f"{name}.yaml").write_text(f"td.lam: {lam}")
    assert rlgames("train", "-m", *TINY, "games=20", "experiment=é.yaml,è.yaml", "out=sweep").status == 0
    configs = [yaml.safe_load(path.read_text()) for path in sorted(Path("sweep").glob("*/config.yaml"))]
    assert [config["td"]["lam"] for config in configs] == [0.1, 0.2]


@pytest.mark.slow
def test_hydras_own_features_see_the_defaults(rlgames):
    assert composed(rlgames, "train", "model.hidden.1=32")["model"]["hidden"] == [128, 32, 64]
    assert composed(rlgames, "evaluate", "player=lookahead", "~player.plies")["player"]["plies"] == 2
    assert "Did you mean stride?" in rlgames("train", "~eval.strid.mcts").err
    assert yaml.safe_load(rlgames("evaluate", "--cfg", "job", "-p", "player").out)["checkpoint"] == "best"
    assert composed(rlgames, "train", "optim.name=adam", "tag=rate-${optim.lr}")["tag"] == "rate-0.003"
    Path("own/extra").mkdir(parents=True)
    Path("own/extra/short.yaml").write_text("# @package _global_\ngames: 30")
    assert composed(rlgames, "train", "-cd", "own", "+extra=short")["games"] == 30
    words = ("evaluate", "-m", "seed=0,1", "games=2", "out=${player.name}/${judge}", "hydra.sweep.subdir=${luck}")
    assert rlgames(*words).status == 0
    assert len(list(Path("network/best").glob("0*/result.json"))) == 2
