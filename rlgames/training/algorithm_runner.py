"""An algorithm at work: its methods are called on the right threads and seeds, and what they give back is checked."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import torch

from rlgames.compiled.streams import stream
from rlgames.cpu_time import with_helpers
from rlgames.errors import InputError, RunError
from rlgames.games.contract import Game
from rlgames.models.device_memory import memory_advice
from rlgames.models.evaluator import NotFiniteError
from rlgames.models.network import ValueNetwork
from rlgames.models.policy import PolicyNetwork
from rlgames.models.stored import StoredNetwork, seeded, torch_threads
from rlgames.own_code import user_code_errors
from rlgames.parallel import thread_count
from rlgames.players.loaded import LoadedPlayers
from rlgames.training.algorithms import Algorithm, algorithm_class
from rlgames.training.learner import Learner, without_denormals
from rlgames.training.packing import objects_in, pack, unpack
from rlgames.training.samples import Samples
from rlgames.training.schedules import ramp_at
from rlgames.training.selfplay.games import Round, SelfPlay
from rlgames.training.selfplay.rounds import Collected, RoundPlan
from rlgames.training.settings import TrainSettings


def new_network(settings: TrainSettings, game: Game) -> StoredNetwork:
    """Untrained, on the CPU."""
    kind, seed = algorithm_class(settings), stream(settings.seed, "weights")
    if kind.choose is not Algorithm.choose:
        return PolicyNetwork(settings.algorithm, settings.options, settings.model, seed, game)
    if kind.new_module is not Algorithm.new_module:
        raise InputError(f"algorithm: {settings.algorithm} has a module of its own, and so needs the method choose")
    return ValueNetwork(settings.model, seed, game)


class AlgorithmRunner:
    def __init__(self, settings: TrainSettings, loaded: LoadedPlayers, network: StoredNetwork) -> None:
        """It takes the network to the device."""
        self._settings, self.backend = settings, loaded.backend.for_learning
        device = self.backend.device
        with memory_advice("for the network's weights", "Lower model.hidden, or give device=cpu."):
            self.network = network.to(device)
        module = self.network.module if isinstance(self.network, PolicyNetwork) else self.network
        if isinstance(module, ValueNetwork):
            self.backend.speed_up_learning(module)
        self.learner = Learner(module, settings.optim, device)
        self.threads = max(thread_count(settings.threads) // 2, 1)  # for learning. The others are for self-play
        self._own_code = " or ".join(settings.own_code)
        self._actor: Any = None  # the latest
        self._logged: deque[tuple[str, Any]] = deque()
        with self._errors(InputError), self._seeded(stream(settings.seed, "start")):
            self.algorithm = algorithm = algorithm_class(settings)(**settings.options)
            self._given = {
                **{"game": loaded.game, "model": settings.model, "device": device, "settings": settings},
                **{"module": module, "optimiser": self.learner.optimiser},
                **{"_run_backend": self.backend, "_run_learner": self.learner, "_run_log": self._log},
            }
            vars(algorithm).update(self._given | vars(algorithm), kept_rounds=[])
            self._require_given_parts()
            algorithm.start()
            self._require_given_parts()
        self._objects_at_start = self._objects_in(self._packed({}, InputError))

    def packed_state(self, tensors: dict[str, torch.Tensor]) -> Any:
        """The algorithm's own, as `packing` has it. State that a resumed run could not restore is an error now."""
        with self._errors(RunError):
            self._require_given_parts()
        packed = self._packed(tensors, RunError)
        if late := self._objects_in(packed) - self._objects_at_start:
            raise RunError(
                f"{self._own_code} keeps state that cannot be saved and restored: it made a {next(iter(late))} after "
                "`start`. Only copies of its module may come later."
            )
        return packed

    def state_for_playing(self) -> tuple[Any, dict[str, torch.Tensor]]:
        """What another process needs, beside the weights, to freeze the same actor. `restore_state` takes it."""
        kept_rounds, self.algorithm.kept_rounds = self.algorithm.kept_rounds, []
        try:
            tensors: dict[str, torch.Tensor] = {}
            return self.packed_state(tensors), tensors
        finally:
            self.algorithm.kept_rounds = kept_rounds

    def restore_state(self, packed: Any, tensors: dict[str, torch.Tensor]) -> None:
        algorithm = self.algorithm
        algorithm.load_state_dict(unpack(packed, tensors, algorithm.state_dict(), algorithm.module))

    def _packed(self, tensors: dict[str, torch.Tensor], kind: type[InputError | RunError]) -> Any:
        try:
            return pack(self.algorithm.state_dict(), tensors)
        except TypeError as error:
            raise kind(f"{self._own_code} keeps state that cannot be saved and restored: {error}") from None

    def _objects_in(self, packed: Any) -> Counter[str]:
        return Counter(kind for kind in objects_in(packed) if kind != type(self._given["module"]).__name__)

    def _require_given_parts(self) -> None:
        for name, value in self._given.items():
            if vars(self.algorithm).get(name) is not value:
                raise TypeError(f"self.{name} is the run's, and must stay as it is. Give yours another name")

    def freeze(self) -> Any:
        with self._errors(RunError), torch_threads(1):
            self._actor = self.algorithm.freeze()
        return self._actor

    def collect(self, self_play: SelfPlay, actor: Any, plan: RoundPlan) -> Collected:
        memory = memory_advice("in self-play", f"Start the run again with a lower {self_play.size_key}.")
        with self._learning(self_play.round(plan, "collect")) if self.algorithm.online else self._playing(), memory:
            return self_play.collect(self.algorithm.collect, actor, plan)

    def learn(self, self_play: SelfPlay, samples: Samples, plan: RoundPlan) -> None:
        games = replace(self_play.round(plan, "learn"), actor=self._actor)
        with (
            self._learning(games),
            memory_advice("while it learnt", "Start the run again with a lower optim.batch_size."),
        ):
            self.algorithm.learn(samples, games)

    def forget_figures(self) -> None:
        self._logged.clear()

    def figures(self) -> dict[str, list[float]]:
        """What the algorithm has logged since it was last asked. A loss that shows divergence is an error."""
        figures = defaultdict(list)
        while self._logged:
            name, value = self._logged.popleft()
            figures[name].append(float(value))
        for loss in figures.get("loss", ()):
            if not (math.isfinite(loss) and abs(loss) <= self.algorithm.max_loss):
                raise NotFiniteError(f"the loss is {loss:.3g}")
        return figures

    def check(self, recent: Samples | None) -> None:
        """Raise if the last steps broke the network. `recent` are the samples that they learnt from."""
        if not self.network.is_finite():
            raise NotFiniteError("the weights are not finite numbers")
        if recent is not None:
            with self._playing():
                self.algorithm.check(recent)

    def _log(self, name: str, value: Any) -> None:
        """A tensor is read only later, since that waits for its device."""
        if isinstance(value, torch.Tensor) and value.numel() != 1:
            raise TypeError(f"the figure {name} must be one number, not a tensor {list(value.shape)}")
        self._logged.append((name, value.detach() if isinstance(value, torch.Tensor) else float(value)))

    @contextmanager
    def _playing(self) -> Iterator[None]:
        with self._errors(RunError), torch.no_grad(), torch_threads(1):
            yield

    @contextmanager
    def _learning(self, games: Round) -> Iterator[None]:
        self.learner.set_rate(games.rate)
        ramp = ramp_at(self._settings.td, games.numbers.start)
        self.learner.batch_size = math.ceil(ramp * self._settings.optim.batch_size)
        with (
            self._errors(RunError),
            self._seeded(games.key),
            torch_threads(self.threads),
            with_helpers(self.threads - 1),
            without_denormals(),
        ):
            try:
                self.network.train()
                self.learner.set_mode("train")
                yield
                self.learner.set_mode("eval")
            except torch.linalg.LinAlgError:  # type: ignore[attr-defined]
                raise NotFiniteError("the gradients are not finite numbers") from None

    def _seeded(self, seed: int) -> Any:
        """Built-in code takes nothing from the global generators, and so need not wait for its turn at them."""
        return seeded(seed, self.backend.device) if self._own_code else nullcontext()

    def _errors(self, kind: type[InputError | RunError]) -> Any:
        """With a user's code in play, a failure gets their line."""
        return user_code_errors(self._own_code, kind, passing=(RunError,)) if self._own_code else nullcontext()
