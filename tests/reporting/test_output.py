"""Closed pipes and terminals, legacy encodings, and what a user's own program prints."""

import io
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import pytest

from rlgames import api
from rlgames.cli.main import COMMANDS, run
from rlgames.folders import write_atomically
from rlgames.models.checkpoint import checkpoints_of
from rlgames.reporting.terminal import Terminal
from tests.support import TINY, result_of

PROGRAM = (sys.executable, "-m", "rlgames")
QUICK = ("player=random", "games=2", "out=run")
CHATTY = """
import sys

def player(decision):
    print("λ" * 1000)
    print("λ", file=sys.stderr)
    return decision.moves[0]
"""


def open_terminal():
    return pytest.importorskip("pty").openpty()


@contextmanager
def closed(kind):
    """The writing end of a pipe or a terminal, whose reader has gone."""
    reader, writer = os.pipe() if kind == "pipe" else open_terminal()
    os.close(reader)
    try:
        yield writer
    finally:
        os.close(writer)


def unread(*words, kind="pipe", stdin=None):
    """The exit status and stderr of a program whose stdout is closed."""
    with closed(kind) as writer:
        process = subprocess.run(words, stdin=stdin, stdout=writer, stderr=subprocess.PIPE, text=True, check=False)
    return process.returncode, process.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "words", "file"),
    [
        ("pipe", ("train", *TINY, "games=40", "out=run"), "run/checkpoints/games-00000000040.safetensors"),
        ("pipe", ("evaluate", *QUICK, "export=x.mat"), "x.mat"),
        ("terminal", ("evaluate", *QUICK, "export=x.mat"), "x.mat"),
        ("pipe", ("compare", "players={a:{name:random}}", *QUICK[1:]), "run/table.md"),
        ("pipe", ("evaluate", "-m", *QUICK, "seed=0,1", "hydra/launcher=joblib"), "run/01_seed=1/result.json"),
    ],
)
def test_work_goes_on_when_nobody_reads(kind, words, file):
    assert unread(*PROGRAM, *words, kind=kind) == (0, "")
    assert Path(file).stat().st_size


@pytest.mark.parametrize("line", ["--version", "train --help", "train --cfg job"])
def test_help_that_nobody_reads_makes_no_noise(line):
    assert unread(*PROGRAM, *line.split()) == (0, "")


def test_a_python_program_goes_on_when_nobody_reads():
    settings = "api.EvaluateSettings(player=players.Random(), games=2, export='x.mat')"
    assert unread(sys.executable, "-c", f"from rlgames import api, players; api.evaluate({settings})") == (0, "")
    assert Path("x.mat").stat().st_size


@pytest.mark.slow
@pytest.mark.parametrize(("word", "status"), [("player=chatty.py:player", 0), ("player=nobody", 2)])
def test_a_closed_stderr_and_own_prints_change_no_status(word, status):
    Path("chatty.py").write_text(CHATTY, encoding="utf-8")
    with closed("pipe") as writer:
        process = subprocess.run([*PROGRAM, "evaluate", word, "games=2"], stdout=writer, stderr=writer, check=False)
    assert process.returncode == status


@pytest.mark.slow
def test_play_ends_when_nobody_reads_and_waits_for_no_move():
    silent, held_open = os.pipe()
    assert unread(*PROGRAM, "play", "game=tic_tac_toe", "out=run", stdin=silent) == (0, "")
    os.close(silent)
    os.close(held_open)
    assert Path("run/moves.txt").exists()


@pytest.mark.slow
@pytest.mark.parametrize(("wrapper", "status"), [((), 129), (("nohup",), 0)])
def test_closing_the_terminal_saves_and_stops_except_under_nohup(wrapper, status):
    screen, terminal = open_terminal()
    os.set_blocking(screen, False)
    log_in = "import os, sys; os.login_tty(0); os.execvp(sys.argv[1], sys.argv[1:])"
    words = (*wrapper, *PROGRAM, "train", *TINY, "games=3000", "checkpoint_every=200", "out=run")
    with subprocess.Popen([sys.executable, "-c", log_in, *words], stdin=terminal) as process:
        while len(checkpoints_of(Path("run"))) < 2:
            assert process.poll() is None
            with suppress(BlockingIOError):
                os.read(screen, 10_000)
            time.sleep(0.005)
        os.close(terminal)
        os.close(screen)
        process.send_signal(signal.SIGHUP)  # as the shell does, besides the system
    result = result_of("run")
    assert process.returncode == status
    assert result["finished"] == (status == 0)
    assert Path(result["checkpoint"]).name == checkpoints_of(Path("run"))[-1].name


def shown_on_a_terminal(script, stderr=None):
    screen, terminal = open_terminal()
    command, shown = [sys.executable, "-c", f"import sys; from rlgames.reporting.terminal import *\n{script}"], b""
    environment = os.environ | {"TERM": "xterm", "PYTHONIOENCODING": "ascii"}
    with subprocess.Popen(command, stdout=terminal, stderr=stderr or terminal, env=environment) as process:
        os.close(terminal)
        with suppress(OSError):
            while part := os.read(screen, 10_000):
                shown += part
    os.close(screen)
    assert process.returncode == 0
    return shown.decode("ascii")


def test_quiet_hides_our_output_and_not_the_users():
    script = "with Terminal(quiet=True).progress('Ours'): print('mine'); print('too', file=sys.stderr)"
    assert shown_on_a_terminal(script).split() == ["mine", "too"]


def test_a_bar_fits_the_encoding_and_leaves_a_redirected_stderr_alone():
    script = "with Terminal().progress('Ours') as advance: advance(0.5, '\\u03bb'); print('mine', file=sys.stderr)"
    with Path("log").open("wb") as log:
        shown = shown_on_a_terminal(script, log)
    assert "Ours" in shown
    assert "\\u03bb" in shown
    assert Path("log").read_bytes() == b"mine\n"


@contextmanager
def legacy(encoding, errors="strict"):
    """Gives a function that returns what stdout and stderr have shown."""
    stream = io.TextIOWrapper(io.BytesIO(), encoding, errors, write_through=True)
    with redirect_stdout(stream), redirect_stderr(stream):
        yield lambda: stream.buffer.getvalue().decode(encoding)


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_every_command_works_in_a_legacy_encoding(encoding):
    Path("chatty.py").write_text(CHATTY, encoding="utf-8")
    for words, status in [
        (["--help"], 0),
        (["train", "--help"], 0),
        (["train", "out=λ", "--cfg", "job"], 0),
        (["train", "resume=λ"], 2),
        (["train", *TINY, "games=20", "out=run"], 0),
        (["report", "run", "out=λ"], 0),
        (["compare", "players={a:{name:random},b:{name:pubeval}}", "games=2", "out=λ2"], 0),
        (["analyze", "player=chatty.py:player", "dice=31"], 0),
    ]:
        with legacy(encoding) as shown:
            assert run(words) == status
        assert "\\u03bb" in shown(), words
    with legacy(encoding):
        assert [run([command, "--help"]) for command in COMMANDS] == [0] * len(COMMANDS)


@pytest.mark.parametrize(("errors", "letter"), [("strict", "\\u03bb"), ("replace", "?")])
def test_python_keeps_the_streams_own_error_handling(errors, letter):
    settings = api.TrainSettings(games=20, model=api.ModelSettings(hidden=(8,)), eval=api.EvalSettings(opponents=()))
    with legacy("cp1252", errors) as shown:
        api.train(settings)
        assert sys.stdout.errors == errors
    assert f"{letter} goes from" in shown()


def test_a_table_stays_aligned_around_escapes():
    with legacy("cp1252") as shown:
        Terminal().table(["name", "n"], [["λ", "1"], ["±", "2"]])
    rows = [line for line in shown().splitlines() if line.endswith(("1", "2"))]
    assert ([row.split()[0] for row in rows], len(rows[0])) == (["\\u03bb", "±"], len(rows[1]))


def test_a_name_that_the_locale_cannot_decode_is_written_as_it_came():
    write_atomically(Path("table.md"), "± " + "λ".encode().decode("ascii", "surrogateescape"))
    assert Path("table.md").read_bytes() == "± λ".encode()


def test_progress_that_is_only_rounding_gives_no_forecast(capsys, monkeypatch):
    monkeypatch.setattr("rlgames.reporting.terminal._FIRST_LINE_SECONDS", 0)
    with Terminal().progress("Computing") as advance:
        advance(1e-30)
        advance(0.5)
    assert capsys.readouterr().out.startswith("Computing: 50%, about")


def test_the_first_moments_of_a_job_give_no_forecast(capsys, monkeypatch):
    monkeypatch.setattr("rlgames.reporting.terminal._FIRST_LINE_SECONDS", 0)
    with Terminal().progress("Grading") as advance:
        advance(0.001)
    assert capsys.readouterr().out == "Grading: 0%.\n"
