"""A match that is stopped goes on to the result of an unbroken one."""

import json
import os
import shlex
import shutil
import signal
from dataclasses import asdict
from pathlib import Path

import pytest

from experiments.loopback import LoopbackCluster
from rlgames import api
from rlgames.evaluation import journal
from rlgames.evaluation.matches.play import Match
from rlgames.models.checkpoint import find_checkpoint
from rlgames.players import Random
from rlgames.players.gnubg_process import find_gnubg
from tests import own
from tests.processes import Process
from tests.stopping import contents_of, figures_of, stopped_after
from tests.support import ROOT, refused, result_of, succeeds

MOVER = ("evaluate", "player.checkpoint=novice", "opponent=mine.py:any_move", "games=56", "luck=true", "judge=novice")
QUICK = ("evaluate", "player=random", "games=1100")
TRUST = "trust=[mine.py:any_move]"


@pytest.fixture(autouse=True)
def _mine(_in_a_scratch_folder):
    shutil.copy(own.__file__, "mine.py")


@pytest.fixture
def played(monkeypatch):
    """The first pair of each chunk that is played from now on."""
    starts, play_pairs = [], Match.play_pairs

    def noting(match, pairs):
        starts.append(pairs.start)
        return play_pairs(match, pairs)

    monkeypatch.setattr(Match, "play_pairs", noting)
    return starts


def advised(shown):
    """The words of the command that it says to go on with."""
    return shlex.split(shown.partition("go on with: ")[2].splitlines()[0])[1:]


@pytest.mark.slow
def test_it_goes_on_as_advised_with_luck_export_and_own_code(rlgames, played):
    succeeds(rlgames(*MOVER, "threads=1", "export=whole.mat", "out=whole"))
    with stopped_after(2):
        status, shown, _ = rlgames(*MOVER, "threads=3", "export=broken.mat", "out=broken run")
    assert status == 130
    assert not Path("broken.mat").exists()
    assert not Path("broken run/result.json").exists()
    played.clear()
    assert "Resumed with 57% of the games saved" in succeeds(rlgames(*advised(shown), "threads=2"))
    assert sorted(played) == [16, 24]
    assert figures_of("broken run") == figures_of("whole")
    assert Path("broken.mat").read_text() == Path("whole.mat").read_text()
    lines = [json.loads(line) for line in Path("broken run/chunks.jsonl").read_text().splitlines()[1:]]
    assert result_of("broken run")["wall_seconds"] == pytest.approx(sum(line["wall_seconds"] for line in lines))


@pytest.mark.slow
def test_it_goes_on_after_kill_9_in_the_middle_of_a_line(rlgames):
    script = """
import os, signal, sys
from rlgames.cli.main import run
from rlgames.evaluation.journal import Journal
add = Journal.add
def add_and_die(journal, entry):
    add(journal, entry)
    if len(journal.entries) == 2:
        os.truncate(journal.path, journal.path.stat().st_size - 100)
        os.kill(os.getpid(), signal.SIGKILL)
Journal.add = add_and_die
run(sys.argv[1:])
"""
    Path("dying.py").write_text(script)
    with Process(*QUICK, "out=killed", script="dying.py") as process:
        assert process.wait() == -signal.SIGKILL
    succeeds(rlgames("evaluate", "resume=killed"))
    succeeds(rlgames(*QUICK, "out=whole"))
    assert figures_of("killed") == figures_of("whole")


@pytest.mark.slow
def test_it_moves_to_a_cluster_and_back(rlgames):
    succeeds(rlgames(*MOVER, "export=whole.mat", "out=whole"))
    with stopped_after(1):
        assert rlgames(*MOVER, "export=moved.mat", "out=moved").status == 130
    with LoopbackCluster(workers=1) as machines, stopped_after(3):
        assert rlgames("evaluate", "resume=moved", TRUST, f"cluster={machines.address}").status == 130
    succeeds(rlgames("evaluate", "resume=moved", TRUST))
    assert figures_of("moved") == figures_of("whole")
    assert Path("moved.mat").read_text() == Path("whole.mat").read_text()


@pytest.mark.gnubg
def test_the_advice_names_a_program_that_must_be_named_again(rlgames):
    Path("other gnubg").symlink_to(find_gnubg("gnubg"))
    with stopped_after(0):
        shown = rlgames("evaluate", "player=gnubg", "player.program=./other gnubg", "games=2", "out=run").out
    assert "needs the program" in refused(rlgames("evaluate", "resume=run"))
    succeeds(rlgames(*advised(shown)))


def test_it_refuses_a_changed_setting(rlgames):
    with stopped_after(1):
        rlgames(*MOVER, "out=run")
    before = contents_of("run")
    for word, cause in [
        ("seed=1", "seed is 0, not 1"),
        ("games=58", "games is 56, not 58"),
        ("luck=false", "luck is True, not False"),
        ("player.prune=true", "player.prune is None, not True"),
        ("player=pubeval", "player.name is network, not pubeval"),
        ("evaluator=torch", "evaluator is fused, not torch"),
        ("export=new.mat", "export is off, not on"),
    ]:
        assert cause in refused(rlgames("evaluate", "resume=run", TRUST, word))
        assert contents_of("run") == before


@pytest.mark.slow
@pytest.mark.parametrize("chunks", [1, 99], ids=["stopped", "finished"])
def test_it_refuses_changed_weights_code_and_config(rlgames, chunks):
    shutil.copy(find_checkpoint("novice"), "net")
    with stopped_after(chunks):
        rlgames("evaluate", "player.checkpoint=net", "opponent=mine.py:any_move", "games=20", "out=run")
    assert "needs the code 'mine.py:any_move'" in refused(rlgames("evaluate", "resume=run"))
    for file, content, cause in [
        ("net", find_checkpoint("best").read_bytes(), "network net is"),
        ("mine.py", Path("mine.py").read_bytes() + b"\n", "the code of mine.py:any_move is"),
        ("run/config.yaml", Path("run/config.yaml").read_bytes().replace(b"seed: 0", b"seed: 1"), "seed is 0, not 1"),
    ]:
        original = Path(file).read_bytes()
        Path(file).write_bytes(content)
        assert cause in refused(rlgames("evaluate", "resume=run", TRUST))
        Path(file).write_bytes(original)
    succeeds(rlgames("evaluate", "resume=run", TRUST))


def test_a_finished_match_is_neither_replayed_nor_altered(rlgames, played):
    settings = api.EvaluateSettings(player=Random(), games=4, luck=True, export="games.mat", out="run")
    result, before = api.evaluate(settings, quiet=True), contents_of(".")
    played.clear()
    assert api.resume_match("run", {"threads": 1}, quiet=True) == result
    assert "written to games.mat" in succeeds(rlgames("evaluate", "resume=run"))
    assert "has finished" in refused(rlgames("evaluate", "resume=run", "export=other.mat"))
    assert (played, contents_of(".")) == ([], before)

    Path("run/result.json").write_text('{"games": 4}')
    assert "result.json is damaged" in refused(rlgames("evaluate", "resume=run"))
    Path("run/result.json").unlink()  # as if it had been killed after its export
    assert (api.resume_match("run", quiet=True), played) == (result, [])
    assert result_of("run")["export_diverted_to"] is None


def test_the_first_release_s_matches_resume(rlgames, played):
    shutil.copytree(ROOT / "tests/stored/format_1_folders/match", "run")
    stored, before = result_of("run"), contents_of("run")
    result = asdict(api.resume_match("run", quiet=True))
    assert (result.pop("cut_off"), result.pop("simulations_cut_off")) == (0, {"player": 0, "opponent": 0})
    assert (result.pop("folder"), result.pop("test")) == ("run", None)
    assert [result.pop(key) for key in ("cube", "matches", "match_win_rate", "different_games")] == [None] * 4
    assert result.pop("random_turns") == 0
    assert result.items() <= stored.items()
    assert "seed is 0, not 1" in refused(rlgames("evaluate", "resume=run", "seed=1"))
    assert (played, contents_of("run")) == ([], before)

    Path("run/result.json").write_text(json.dumps(stored).replace(stored["checkpoints"]["novice"]["weights"], "other"))
    assert "network novice is other" in refused(rlgames("evaluate", "resume=run"))
    Path("run/result.json").unlink()  # all that a stopped match of that release leaves
    assert (api.resume_match("run", quiet=True).games, played) == (20, [0])


@pytest.mark.parametrize(("seconds", "is_synced"), [(float("inf"), False), (-1, True)])
def test_a_journal_is_small_and_is_synced_only_after_some_time(monkeypatch, seconds, is_synced):
    synced = set()
    monkeypatch.setattr(journal.os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    monkeypatch.setattr(journal, "_SYNC_SECONDS", seconds)
    api.evaluate(api.EvaluateSettings(player=Random(), games=5120, out="run"), quiet=True)
    file = Path("run/chunks.jsonl").stat()
    assert (file.st_ino in synced) == is_synced
    assert file.st_size < 5 * 5120
