"""TD(λ)'s samples from a round in slots, on the device or on the host."""

from rlgames.models.evaluator import Evaluator
from rlgames.models.torch_evaluator import TorchEvaluator
from rlgames.training.samples import Samples
from rlgames.training.selfplay.device_mover import DeviceMover
from rlgames.training.selfplay.games import Round
from rlgames.training.selfplay.host_mover import HostMover
from rlgames.training.selfplay.mover import Mover
from rlgames.training.selfplay.slot_play import SlotPlay


def collect_in_slots(evaluator: Evaluator, games: Round, judges_luck: bool, threads: int) -> Samples:
    """It leaves the unfinished games in `games.slots`. A run's last round leaves none."""
    assert games.slots is not None
    mover: Mover
    if games.self_play.is_on_device:
        assert isinstance(evaluator, TorchEvaluator)
        mover = DeviceMover(evaluator.network, judges_luck, games.slots.rows_per_roll)
    else:
        mover = HostMover(evaluator, judges_luck, threads, games.slots.rows_per_roll)
    with_spare = range(games.numbers.start, games.numbers.stop + 1)
    play = SlotPlay(mover, games.self_play.deal(with_spare), evaluator.game.max_turns)
    samples, games.slots, games.cut_off = play.play(games.slots, games.lam, to_the_end=games.plan.is_last)
    return samples
