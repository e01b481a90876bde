"""How the threads of one process share the rounds of a run."""

import threading
import time

import pytest

from rlgames.models.evaluator import NotFiniteError
from rlgames.training.algorithm_runner import AlgorithmRunner
from tests.support import TINY, fails, result_of, succeeds, weights_in

ROUND = 60
RUN = ("train", *TINY, f"td.games_per_round={ROUND}", f"games={6 * ROUND}", "eval.opponents=[]")
NO_PAUSES = ("log_every=1000", "checkpoint_every=1000", "eval.every=1000")


def before_each_share(monkeypatch, action):
    collect = AlgorithmRunner.collect

    def after_action(runner, self_play, actor, plan):
        if plan.numbers != range(2):  # the rehearsal
            action(plan.numbers)
        return collect(runner, self_play, actor, plan)

    monkeypatch.setattr(AlgorithmRunner, "collect", after_action)


def test_a_free_thread_begins_the_next_round_while_another_ends_this_one(rlgames, monkeypatch):
    third_round_began, overlaps = threading.Event(), []

    def hold_up_the_second_round(numbers):
        if numbers.stop == 2 * ROUND:
            overlaps.append(third_round_began.wait(timeout=30))
        if numbers.start == 2 * ROUND:
            third_round_began.set()

    succeeds(rlgames(*RUN, *NO_PAUSES, "threads=1", "out=alone"))
    before_each_share(monkeypatch, hold_up_the_second_round)
    succeeds(rlgames(*RUN, *NO_PAUSES, "threads=2", "out=held"))
    assert overlaps == [True]
    assert weights_in("held") == weights_in("alone")


def test_a_users_collect_has_one_round_at_a_time(rlgames, tmp_path):
    (tmp_path / "counted.py").write_text(f"""
import time
from rlgames.training.algorithms import Td

playing = []

class Counted(Td):
    def collect(self, actor, games):
        playing.append(number := games.numbers.start // {ROUND})
        time.sleep(0.2 if games.numbers.stop % {ROUND} == 0 else 0)
        assert set(playing) == {{number}}
        playing.remove(number)
        return super().collect(actor, games)
""")
    succeeds(rlgames(*RUN, *NO_PAUSES, "threads=2", "algorithm=counted.py:Counted", "out=run"))


@pytest.mark.parametrize("pauses", [NO_PAUSES, (f"checkpoint_every={ROUND}",)])
def test_the_cpu_time_counts_games_that_outlast_the_learning(rlgames, monkeypatch, pauses):
    seconds_a_round = 0.2

    def work_in_the_last_share(numbers):
        until = time.thread_time() + seconds_a_round
        while numbers.stop % ROUND == 0 and time.thread_time() < until:
            pass

    before_each_share(monkeypatch, work_in_the_last_share)
    succeeds(rlgames(*RUN, *pauses, "threads=2", "out=run"))
    assert result_of("run")["cpu_seconds"] >= 6 * seconds_a_round


def test_a_failure_in_a_late_share_ends_the_run(rlgames, monkeypatch):
    def fail_late(numbers):
        if numbers.stop == 3 * ROUND:
            time.sleep(0.2)
            raise NotFiniteError

    before_each_share(monkeypatch, fail_late)
    assert "training diverged" in fails(rlgames(*RUN, *NO_PAUSES, "threads=2", "out=run"))
