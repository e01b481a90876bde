import time
from dataclasses import dataclass

import numpy as np
import pytest
from numba import njit

from rlgames import api
from rlgames.compiled import clock
from rlgames.compiled.clock import off_the_clock, work_time
from rlgames.errors import RunError
from rlgames.evaluation.matches.play import Match
from rlgames.evaluation.matches.results import join
from rlgames.players import Network, Pubeval, Random
from rlgames.players.loaded import LoadedPlayers
from rlgames.players.simple import PubevalAgent
from tests.support import result_of, succeeds


def match(player, opponent, seed=0):
    return Match(LoadedPlayers.prepare("backgammon", (player, opponent)), player, opponent, seed)


@dataclass(frozen=True)
class Meddler(Pubeval):
    busy: float = 0.0
    asleep: float = 0.0
    shift: int = 0

    def open(self, loaded):
        agent = PubevalAgent(loaded.game)

        def choose(turn, stakes):
            until = time.thread_time() + self.busy
            while time.thread_time() < until:
                pass
            time.sleep(self.asleep)
            return PubevalAgent(loaded.game).choose(turn) + self.shift

        agent.choose = choose
        return agent


def test_a_pair_has_the_same_dice_and_swapped_seats():
    dice, starters = {}, {}

    def watch(played):
        for slot, roll in zip(played.turn.slots, played.turn.chances, strict=True):
            dice.setdefault(slot, []).append(roll)
            starters.setdefault(slot, played.side)

    match(Pubeval(), Random()).play_pairs(range(2), watch)
    assert [starters[slot] for slot in range(4)] == [0, 1, 0, 1]
    assert dice[0][:25] == dice[1][:25] != dice[2][:25] == dice[3][:25]


def test_a_player_against_itself_is_exactly_level():
    points = match(Pubeval(), Pubeval()).play_pairs(range(100)).points
    assert np.array_equal(points[:, 0], -points[:, 1])
    assert set(np.abs(points).ravel()) >= {1, 2}


def test_results_follow_the_seed_and_not_the_threads(small_chunks):
    one, three, other = (join(match(Network(), Random(), s).play(22, t)).points for s, t in [(1, 1), (1, 3), (2, 1)])
    assert one.shape == (11, 2)
    assert np.array_equal(one, three)
    assert not np.array_equal(one, other)


def test_signature_of_rules_and_dice():
    """Pins the games that a seed stands for. It changes only if rules, move order or random streams do."""
    scores = join(match(Random(), Random()).play(200, 1))
    assert (scores.points.sum(), scores.costs[0].decisions, scores.costs[1].decisions) == (-19, 9849, 9855)


def test_each_side_is_charged_its_own_cpu_time():
    busy, asleep = match(Meddler(busy=0.002), Meddler(asleep=0.002)).play_pairs(range(1)).costs
    assert busy.cpu_seconds >= 0.002 * busy.decisions
    assert asleep.cpu_seconds < busy.cpu_seconds / 2


def test_compiling_is_not_work():
    work, cpu = work_time(), time.thread_time()
    njit(lambda values: np.sort(values).sum())(np.ones(3))
    assert work_time() - work < (time.thread_time() - cpu) / 2


def test_an_illegal_move_is_an_error():
    with pytest.raises(RunError, match="illegal move"):
        match(Meddler(shift=1 << 40), Random()).play_pairs(range(1))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "low", "high"), [("best", 0.68, 0.75), ("novice", 0.47, 0.54)])
def test_shipped_networks_have_their_strength(name, low, high):
    result = api.evaluate(api.EvaluateSettings(player=Network(name, prune=True), games=4000), quiet=True)
    assert low < result.win_rate.mean < high


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_evaluate_writes_the_contracted_result(rlgames, device):
    words = ("player=random", "opponent=network", "opponent.checkpoint=novice", "evaluator=torch", f"device={device}")
    shown = succeeds(rlgames("evaluate", *words, "games=2e2", "out=match"))
    result = result_of("match")
    assert result["games"] == 200
    assert result["device"] == device
    assert result["evaluator"] == "torch"
    assert result["ppg"]["low"] < result["ppg"]["mean"] < result["ppg"]["high"] < -1
    assert result["win_rate"]["mean"] < 0.1 < result["gammon_loss_rate"]["mean"]
    assert 0 < result["cpu_seconds"]["player"] < result["cpu_seconds"]["opponent"]
    assert f"{result['ppg']['mean']:+.3f}" in shown
    assert "\x1b" not in shown


def test_compiling_leaves_no_remainder_on_a_coarse_clock(monkeypatch):
    now = [0.1]
    monkeypatch.setattr(clock._compiling, "seconds", 0.0)
    monkeypatch.setattr(time, "thread_time", lambda: now[0])
    before = work_time()
    for _ in range(100):
        with off_the_clock():
            now[0] += 0.0156001
        assert work_time() == before
