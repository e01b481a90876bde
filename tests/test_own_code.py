import shutil
import signal
import sys
from pathlib import Path

import pytest

from rlgames import api
from rlgames.errors import InputError, RunError
from rlgames.players import Network, Own, Random
from tests import own
from tests.support import (
    TINY,
    curves_in,
    fails,
    full_disk,
    refused,
    result_of,
    succeeds,
    train,
    weights_in,
)

SMALL = ("train", *TINY[1:], "games=60", "checkpoint_every=20")
MODEL = ("model.body=mine.py:convolution", "model.encoding=mine.py:planes", "model.options.channels=2")
TRUST = "trust=[mine.py:convolution,mine.py:planes]"


@pytest.fixture(autouse=True)
def mine(_in_a_scratch_folder):
    """It leaves a mark when it is imported."""
    Path("mine.py").write_text(Path(own.__file__).read_text() + "\nopen('imported', 'w').close()\n")


def as_if_never_imported():
    Path("imported").unlink()
    Path("mine.py").write_text(Path("mine.py").read_text() + "\n")


@pytest.mark.slow
def test_an_own_model_trains_resumes_exactly_and_plays_everywhere(rlgames):
    assert "Evaluator: torch" in succeeds(rlgames(*SMALL, *MODEL, "out=whole"))
    assert result_of("whole")["evaluator"] == "torch"
    with full_disk("broken/state.safetensors", games=40), pytest.raises(OSError, match="No space"):
        train(*SMALL[1:], *MODEL, "out=broken")
    Path("à b").mkdir()
    shutil.move("mine.py", "à b/moved.py")
    trust = TRUST.replace("mine", "à b/moved")
    succeeds(rlgames("train", "resume=broken", trust))
    assert weights_in("broken") == weights_in("whole")

    players = "players={a:{name:lookahead,plies:1,candidates:2},b:{name:rollout,candidates:2,trials:2,truncate:1}}"
    words = ("checkpoint=whole", players, "opponent=network", "games=2", "decision_games=0")
    succeeds(rlgames("compare", *words, trust, "out=compared"))
    assert result_of("compared")["evaluator"] == "fused and torch"
    assert "fused cannot run" in rlgames("evaluate", "player.checkpoint=whole", trust, "evaluator=fused").err


@pytest.mark.slow
def test_a_file_never_decides_what_is_imported(rlgames):
    train(*SMALL[1:], *MODEL, "games=2", "trust=['mine.py:convolution','mine.py:planes']", "out=model")
    train(*SMALL[1:], "games=2", "optim.name=mine.py:Plain", "out=optimiser")
    train(
        *SMALL[1:], "games=2", "eval.players.options.name=mine.py:any_move", "eval.opponents=[options]", "out=opponent"
    )
    succeeds(rlgames("compare", "players={a:{name:random}}", "opponent=mine.py:any_move", "games=2", "out=match"))
    as_if_never_imported()
    for line in (
        "evaluate player.checkpoint=model",
        "evaluate player.checkpoint=model trust=mine.py:planes",
        "evaluate luck=true judge=model",
        "train init=model",
        "train extend=model",
        "train resume=model",
        "train resume=optimiser",
        "train resume=opponent",
        "compare resume=match",
    ):
        assert "Add that name to trust" in refused(rlgames(*line.split())), line
    succeeds(rlgames("report", "model", "optimiser"))
    assert not Path("imported").exists()
    succeeds(rlgames("train", "resume=optimiser", "optim.name=mine.py:Plain"))
    succeeds(rlgames("train", "resume=opponent", "trust=mine.py:any_move"))
    assert Path("imported").exists()


def test_a_folder_never_decides_which_program_runs(rlgames):
    succeeds(rlgames(*SMALL, "+eval.players.x={name:gnubg,program:other}", "out=run"))
    assert "needs the program 'other'" in rlgames("train", "resume=run").err
    succeeds(rlgames("train", "resume=run", "+eval.players.x.program=other"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        ("torch.optim.RMSprop", "optim.options.alpha=0.5", "optim.options={}"),
        ("torch.optim:LBFGS", "optim.options.max_iter=3", "optim.options.max_iter=1"),
    ],
)
def test_any_torch_optimiser_learns_and_resumes(words):
    run = (*SMALL[1:], "model.hidden=8", "eval.opponents=[]", f"optim.name={words[0]}")
    train(*run, words[2], "out=plain")
    train(*run, words[1], "out=whole")
    with full_disk("state.safetensors", games=40), pytest.raises(OSError, match="No space"):
        train(*run, words[1], "out=broken")
    api.resume("broken", quiet=True)
    assert weights_in("broken") == weights_in("whole") != weights_in("plain")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("train model.body=absent.py:Net", 2, "No such file"),
        ("train model.body=mine.py:convolutoin", 2, "Did you mean convolution?"),
        ("train model.body=mine.py:too_narrow", 2, "must return 6 scores"),
        ("train model.body=mine.py:too_narrow model.options.width=3", 2, "width"),
        ("train model.encoding=mine.py:planes", 2, "body needs float32 [n, inputs]"),
        ("train optim.name=mine.py:planes", 2, "not a subclass"),
        ("train init=novice model.hidden=[128,64,64]", 2, "its hidden is [80]"),
        ("train optim.name=torch.optim.adamw", 2, "Did you mean AdamW?"),
        ("train optim.name=torch.optim.SparseAdam eval.opponents=[] out=run", 1, "SparseAdam failed"),
        ("train init=nothing", 2, "does not exist"),
        ("evaluate player=own", 2, "needs its key code"),
        ("evaluate player=mine.py:cheat out=run", 1, "returned 99"),
        ("evaluate player=mine.py:crash out=run", 1, "mine.py, line 16"),
    ],
)
def test_a_mistake_in_own_code_is_named(rlgames, line, status, cause):
    outcome = rlgames(*line.split())
    assert outcome.status == status, outcome
    assert outcome.err.count("\n") == 1, outcome.err
    assert cause in outcome.err
    assert not Path("runs").exists()


EXITS = """
import sys, threading, torch

def leave(*arguments):
    sys.exit(0)

class Leaver:
    __init__ = leave

def leave_in_play(boards):
    return boards / 3 if threading.current_thread() is threading.main_thread() else leave()

class Optimiser(torch.optim.SGD):
    step = leave
"""


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("evaluate player=exits.py:leave", 1),
        ("evaluate player=exits.py:Leaver", 2),
        ("analyze dice=31 player=exits.py:leave", 1),
        ("evaluate player=script.py:leave", 2),
        ("train model.body=exits.py:leave", 2),
        ("train model.encoding=exits.py:leave", 2),
        ("train model.encoding=exits.py:leave_in_play eval.opponents=[] evaluator=torch", 1),
        ("train optim.name=exits.py:Optimiser eval.opponents=[]", 1),
    ],
)
def test_own_code_that_exits_has_failed(rlgames, line, status):
    Path("exits.py").write_text(EXITS)
    Path("script.py").write_text(EXITS + "leave()")
    outcome = rlgames(*line.split())
    assert outcome.status == status, outcome
    assert outcome.err.count("\n") == 1, outcome.err
    assert "it called sys.exit(0)" in outcome.err
    assert ".py, line 5)" in outcome.err


def test_own_code_that_exits_ends_neither_a_sweep_nor_a_program(rlgames):
    Path("exits.py").write_text(EXITS)
    fails(rlgames("evaluate", "-m", "player=exits.py:leave,random", "games=2", "out=sweep"))
    assert result_of("sweep/01_player=random")["games"] == 2
    with pytest.raises(RunError, match=r"sys\.exit\(0\)"):
        api.evaluate(api.EvaluateSettings(player=Own("exits.py:leave")), quiet=True)


def test_a_signal_that_arrives_in_own_code_is_not_blamed_on_it(rlgames):
    Path("slow.py").write_text("import signal; signal.raise_signal(signal.SIGTERM)")
    before = signal.signal(signal.SIGTERM, lambda *_: sys.exit(77))
    try:
        with pytest.raises(SystemExit, match="77"):
            rlgames("evaluate", "player=slow.py:player")
    finally:
        signal.signal(signal.SIGTERM, before)


def test_python_takes_the_code_itself():
    model = api.ModelSettings(encoding=own.planes, body=own.convolution)
    trained = api.train(api.TrainSettings(games=20, model=model, eval=api.EvalSettings(opponents=())), quiet=True)
    match = api.EvaluateSettings(player=Network(trained.folder), games=2, trust=(own.planes, own.convolution))
    assert api.evaluate(match, quiet=True).games == 2
    stacker = api.EvaluateSettings(
        game="connect_four", player=Own(own.Always, {"column": 4}), opponent=Random(), games=200
    )
    assert api.evaluate(stacker, quiet=True).win_rate.low > 0.7
    with pytest.raises(InputError, match="top level of its module"):
        Own(lambda decision: decision.moves[0])


def test_init_starts_from_a_checkpoint_and_takes_its_model(rlgames):
    succeeds(rlgames(*SMALL, "init=novice", "eval.games=200", "out=run"))
    assert weights_in(min(Path("run/checkpoints").iterdir())) == weights_in("novice") != weights_in("run")
    assert curves_in("run")["eval/pubeval/win_rate"][0][1] > 0.35
    succeeds(rlgames("train", "resume=run"))
    assert "init is novice, not best" in rlgames("train", "resume=run", "init=best").err


def test_a_model_may_write_to_its_boards_keep_tensors_and_hold_infinities(rlgames):
    succeeds(rlgames(*SMALL, "model.encoding=mine.py:scribbler", "model.body=mine.py:quirky", "out=run"))
    succeeds(rlgames("train", "resume=run", "trust=[mine.py:scribbler,mine.py:quirky]"))


@pytest.mark.slow
def test_edited_code_is_not_mixed_with_its_earlier_version(rlgames):
    succeeds(rlgames("-m", "evaluate", "player=random,mine.py:any_move", "games=2"))
    shown = rlgames("compare", "players={a:{name:random}}", "opponent=mine.py:any_move", "games=2", "out=match").out
    assert "resume=match 'trust=[mine.py:any_move]'" in shown
    succeeds(rlgames("compare", "resume=match", "trust=mine.py:any_move"))
    for seed in range(2):
        train(*SMALL[1:], "games=2", "model.encoding=mine.py:counts", f"seed={seed}", f"out=nets/{seed}")
        as_if_never_imported()
    assert api.report(api.ReportSettings(folders=["nets"]), quiet=True).table["seeds"].tolist() == [1, 1]
    assert "the code of the players" in rlgames("compare", "resume=match", "trust=mine.py:any_move").err
