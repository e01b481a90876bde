"""Rank 0's side of a run: it gets the followers ready, and shares each round with them."""

from collections.abc import Callable
from functools import partial

from rlgames.errors import InputError
from rlgames.own_code import is_own
from rlgames.signals import stop_signals
from rlgames.training.algorithm_runner import AlgorithmRunner
from rlgames.training.algorithms import algorithm_class
from rlgames.training.algorithms.td import Td
from rlgames.training.distributed.claims import play_claimed
from rlgames.training.distributed.link import Link
from rlgames.training.distributed.protocol import PlayRound, Prepare, RoundDone, digests_of, require_possible
from rlgames.training.selfplay.games import SelfPlay
from rlgames.training.selfplay.rounds import Collected, RoundPlan
from rlgames.training.settings import TrainSettings
from rlgames.training.workers import RoundInPlay, Workers

_SMALLEST_SLICE = 512  # samples of a batch for each rank. With fewer, the messages of a step cost more than they save


def ready_followers(link: Link, settings: TrainSettings, self_play: SelfPlay, meanwhile: Callable[[], None]) -> int:
    """Have them prepare the run while the leader does. Returns how many threads they have in all."""
    device = self_play.loaded.backend.device
    _require_fit(link, settings, device)
    self_play.require_ranks(link.ranks)

    def own_part() -> None:
        link.use_device(device)
        meanwhile()

    _, answers = link.ask(Prepare(settings.to_dict(), device != "cpu", self_play.loaded.digests), own_part)
    ours = digests_of(settings, self_play)
    for rank, ready in enumerate(answers, 1):
        if differing := [what for what, digest in ours.items() if ready.digests[what] != digest]:
            raise InputError(f"{differing[0]} is not the same on rank {rank} as on rank 0")
    return sum(ready.threads for ready in answers)


def _require_fit(link: Link, settings: TrainSettings, device: str) -> None:
    if algorithm_class(settings).online:
        name = f"algorithm={settings.algorithm}" if is_own(settings.algorithm) else f"td.target={settings.td.target}"
        raise InputError(f"{name} is online: it learns as it plays, so ranks cannot share it. Run it in one process.")
    if device not in ("cpu", "cuda"):
        raise InputError(f"device: ranks run on cpu, or on cuda with a GPU each, and not on {device}")
    if device == "cuda":
        link.require_gpus()
    if settings.share_learning and (obstacle := _obstacle_to_sharing(settings)):
        raise InputError(f"share_learning: rank 0 must learn alone with {obstacle}")


def _obstacle_to_sharing(settings: TrainSettings) -> str | None:
    """Own code may keep state, or need a whole batch. Only the leader has the rounds of a replay."""
    own = filter(is_own, (settings.algorithm, *settings.model.own_code, settings.optim.name))
    return next(own, "td.replay" if settings.td.replay else None)


def shares_learning(settings: TrainSettings, self_play: SelfPlay, ranks: int) -> bool:
    """Two ranks that claim games as they go do best if one learns while the other plays."""
    if settings.share_learning is not None:
        return settings.share_learning
    is_worth_it = settings.optim.batch_size >= _SMALLEST_SLICE * ranks and (ranks > 2 or self_play.wants_one_share)
    return is_worth_it and not _obstacle_to_sharing(settings)


class RankWorkers(Workers):
    def __init__(
        self, settings: TrainSettings, self_play: SelfPlay, runner: AlgorithmRunner, link: Link, other_threads: int
    ) -> None:
        super().__init__(settings, self_play, runner)
        self._link, self._other_threads = link, other_threads
        self._overlaps_rounds = False  # all ranks answer before the next round is sent out
        self._has_own_algorithm = is_own(settings.algorithm)
        self._knows_samples = not self._has_own_algorithm or isinstance(runner.algorithm, Td)
        self.ranks, self.shares_learning = link.ranks, shares_learning(settings, self_play, link.ranks)

    def _play(self, plan: RoundPlan, lesson: tuple[RoundInPlay, RoundPlan] | None = None) -> RoundInPlay:
        link, runner, self_play = self._link, self._runner, self._self_play
        shares = self._shares(plan, self._threads.count + self._other_threads)
        play = partial(play_claimed, link, self._threads, self_play, partial(self._collect, self._actor), shares)
        shared = lesson if self.shares_learning else None

        def own_part() -> dict[int, Collected]:
            if shared is None:
                return play(lesson and partial(self._learn, *lesson))
            with link.in_lockstep(), runner.learner.shared(link):
                self._learn(*shared)
            return play()

        order = PlayRound(
            runner.network.state_dict(),
            runner.state_for_playing() if self._has_own_algorithm else None,
            shared and (shared[0].collected.samples, shared[1]),
            shares,
        )
        answers: list[RoundDone]
        collected, answers = link.ask(order, own_part)
        for done in answers:
            for part in done.collected.values() if self._knows_samples else ():
                require_possible(self_play, part.samples, part.unfinished)
            collected |= done.collected
            self.other_cpu_seconds += done.cpu_seconds
            self.signals += [number for number in done.signals if number in stop_signals()]
        self.other_cpu_seconds += sum(part.child_cpu_seconds for part in collected.values())
        return RoundInPlay([part for _, part in sorted(collected.items())])
