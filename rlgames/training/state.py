"""All that a run needs to go on exactly where it was, and its file."""

import hashlib
import json
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from rlgames import upgrade
from rlgames.errors import InputError, RunError
from rlgames.evaluation.history import History, Parent, Stage
from rlgames.folders import STATE, read_config
from rlgames.models.checkpoint import (
    checkpoint_path,
    checkpoints_of,
    code_records,
    digest_of,
    load_weights,
    read_checkpoint,
    save_network,
)
from rlgames.models.evaluator import NotFiniteError
from rlgames.models.network import ValueNetwork
from rlgames.models.stored import StoredNetwork
from rlgames.models.tensor_files import RUN_STATE, read_tensors, write_tensors
from rlgames.paths import user_path
from rlgames.players.loaded import LoadedPlayers
from rlgames.settings import changes_between
from rlgames.training.algorithm_runner import AlgorithmRunner, new_network
from rlgames.training.extension import carried_over
from rlgames.training.growth import grow
from rlgames.training.packing import pack_optimiser, restore_optimiser
from rlgames.training.samples import Samples, as_arrays
from rlgames.training.selfplay.games import SelfPlay
from rlgames.training.selfplay.rounds import Collected, RoundPlan
from rlgames.training.selfplay.tally import Tally
from rlgames.training.settings import TrainSettings, learning_keys, require_same_learning
from rlgames.training.training_on import init_checkpoint

_WEIGHTS, _PENDING, _UNFINISHED = "network/", "pending/", "unfinished/"
_REHEARSAL_RATE = 1e-4


@dataclass
class Progress:
    games: int = 0  # played and learnt from
    cpu_seconds: float = 0.0  # of self-play and learning, on all threads and ranks: what `cpu_minutes` limits
    wall_seconds: float = 0.0  # of the whole loop, evaluation included: what `minutes` limits
    eval_cpu_seconds: float = 0.0
    eval_wall_seconds: float = 0.0
    evaluations: dict[str, Any] = field(default_factory=dict)  # the latest result for each opponent, with its `step`
    cut_off: int = 0  # games of self-play that reached the turn limit


@dataclass
class RunState:
    runner: AlgorithmRunner
    progress: Progress = field(default_factory=Progress)
    history: History = field(default_factory=History)
    pending: Collected | None = None  # the round that was played while the last one was learnt
    recent: Samples | None = None  # the samples that were learnt last, to test the network on; they are not stored
    tally: Tally = field(default_factory=Tally)  # of the games since the run's health was last reported
    reported: dict[str, int] | None = None  # the place on its curves where that was

    def save(self, folder: Path, settings: TrainSettings) -> Path:
        """Write the state, and then the network alone as a checkpoint. Returns the checkpoint."""
        network, progress, parent = self.runner.network, asdict(self.progress), self.history.parent
        tensors = {_WEIGHTS + name: tensor for name, tensor in network.state_dict().items()}
        pending, optimiser = self.pending or Collected({}, 0), self.runner.learner.optimiser
        for prefix, columns in ((_PENDING, pending.samples), (_UNFINISHED, pending.unfinished)):
            tensors |= {prefix + name: torch.from_numpy(column) for name, column in as_arrays(columns).items()}
        records = {
            "config": settings.to_dict(),
            "progress": progress,
            "history": asdict(self.history),
            "pending_games": pending.games,
            "pending_cut_off": pending.cut_off,
            "health": {"tally": self.tally, "pending_tally": pending.tally, "reported": self.reported},
            "optimiser": optimiser and pack_optimiser(optimiser, tensors),
            "is_in_train_mode": False,  # a schedule-free optimiser is saved on the weights that it plays with
        }
        path, ancestry = checkpoint_path(folder, self.progress.games), {"parent": asdict(parent) if parent else None}
        try:
            records["algorithm"] = self.runner.packed_state(tensors)
        except RunError as error:
            save_network(path, network, settings.to_dict(), progress | ancestry)
            raise RunError(f"{error} The network is in {path}." if self.progress.games else str(error)) from None
        write_tensors(folder / STATE, RUN_STATE, tensors, records | code_records(network))
        save_network(path, network, settings.to_dict(), progress | ancestry)
        return path

    @classmethod
    def fresh(cls, settings: TrainSettings, loaded: LoadedPlayers) -> "RunState":
        """With random weights, or those of `init`, or where the run behind `extend` ended."""
        if settings.extend is not None:
            return cls._extended(user_path(settings.extend), settings, loaded)
        network, parent = new_network(settings, loaded.game), None
        if settings.init is not None:
            earlier, records = read_checkpoint(init_checkpoint(settings), settings.trusted, loaded.game)
            _take_weights(network, earlier, settings, loaded)
            parent = Parent.of_checkpoint(digest_of(earlier), records)
        return cls(AlgorithmRunner(settings, loaded, network), history=History(parent))

    @classmethod
    def _extended(cls, folder: Path, settings: TrainSettings, loaded: LoadedPlayers) -> "RunState":
        if not (folder / STATE).exists():
            raise InputError(f"extend: {folder / STATE} is missing. To start from the weights alone, give init.")
        learning = learning_keys(read_config(folder))
        earlier = TrainSettings.from_stored(learning).with_trusted_code(settings.trusted)
        state = cls.open(folder, earlier, loaded, then=settings)
        progress, recipe = state.progress, json.dumps(earlier.learning() | {"seed": 0}, sort_keys=True)
        digest = hashlib.sha256(recipe.encode()).hexdigest()[:8]
        stage = Stage(progress.games, progress.wall_seconds, progress.eval_wall_seconds, digest, progress.cpu_seconds)
        state.history.stages.append(stage)
        state.history.inputs.clear()  # a new stage may learn from other files
        state.pending = None
        return state

    @classmethod
    def open(
        cls, folder: Path, settings: TrainSettings, loaded: LoadedPlayers, then: TrainSettings | None = None
    ) -> "RunState":
        """The folder's state, or a fresh one if the run has saved nothing yet. It goes on with `then`, if given."""
        path = folder / STATE
        if not path.exists():
            if checkpoints_of(folder):
                raise InputError(f"resume: {path} is missing, and checkpoints alone cannot resume a run")
            return cls.fresh(settings, loaded)
        tensors, records = read_tensors(path, RUN_STATE)
        try:
            tensors, records = upgrade.run_state(folder, tensors, records, loaded.game)
            stored = TrainSettings.from_stored(learning_keys(records["config"]))
            require_same_learning(stored.with_trusted_code(settings.trusted), settings)
            if then:
                weights = _under(_WEIGHTS, tensors)
                records["algorithm"] = carried_over(records["algorithm"], tensors, weights, settings, then, loaded)
            return cls._restored(then or settings, loaded, tensors, records)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"resume: {path} is damaged: {error!r}") from None

    @classmethod
    def _restored(
        cls, settings: TrainSettings, loaded: LoadedPlayers, tensors: dict[str, torch.Tensor], records: dict[str, Any]
    ) -> "RunState":
        network = new_network(settings, loaded.game)
        load_weights(network, _under(_WEIGHTS, tensors), records)
        runner = AlgorithmRunner(settings, loaded, network)
        if runner.learner.optimiser:
            restore_optimiser(runner.learner.optimiser, records["optimiser"], tensors)
        if records["is_in_train_mode"]:
            runner.learner.set_mode("eval")
        runner.restore_state(records["algorithm"], tensors)
        samples = {name: tensor.numpy() for name, tensor in _under(_PENDING, tensors).items()}
        unfinished = _under(_UNFINISHED, tensors)
        health, counts = records["health"], (records["pending_games"], records["pending_cut_off"])
        pending = Collected(samples, *counts, unfinished=unfinished, tally=Tally(*health["pending_tally"]))
        state = cls(runner, Progress(**records["progress"]), History.from_dict(records["history"]))
        state.pending = pending if pending.games else None
        state.tally, state.reported = Tally(*health["tally"]), health["reported"]
        return state

    @classmethod
    def rehearse(cls, settings: TrainSettings, self_play: SelfPlay) -> None:
        """Learn from two games with a spare network, which compiles what the run needs before any clock starts.

        Own code is also saved and opened again, so that what cannot be stored is refused before any work.
        """
        loaded = self_play.loaded
        state = cls(runner := AlgorithmRunner(settings, loaded, new_network(settings, loaded.game)))
        plan = RoundPlan(range(2), 0.0, settings.td.lam, _REHEARSAL_RATE)
        with suppress(NotFiniteError):  # the run itself reports that
            self_play.require_agreement(actor := runner.freeze())
            state.pending = runner.collect(self_play, actor, plan)
            runner.learn(self_play, state.pending.samples, plan)
            runner.check(state.pending.samples)
            if settings.own_code:
                state._save_and_open(settings, loaded)

    def _save_and_open(self, settings: TrainSettings, loaded: LoadedPlayers) -> None:
        with tempfile.TemporaryDirectory() as name:
            try:
                self.save(Path(name), settings)
                self._restored(settings, loaded, *read_tensors(Path(name, STATE), RUN_STATE))
            except RunError as error:
                raise InputError(str(error)) from None
            except (KeyError, TypeError, ValueError, AttributeError, RuntimeError) as error:
                code = " or ".join(settings.own_code)
                raise InputError(f"{code} keeps state that cannot be saved and restored: {error}") from None


def _under(prefix: str, tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def _with_heads_of(network: ValueNetwork, weights: dict[str, torch.Tensor], shared: int) -> dict[str, torch.Tensor]:
    """The `weights`, but the network's own for a part that they lack, and for any outputs after the `shared` ones."""
    fitted = {}
    for name, fresh in network.state_dict().items():
        old = weights.get(name, fresh)
        has_other_outputs = old.shape != fresh.shape and old.shape[1:] == fresh.shape[1:]
        fitted[name] = torch.cat([old[:shared], fresh[shared:]]) if has_other_outputs else old
    return fitted


def _take_weights(
    network: StoredNetwork, earlier: StoredNetwork, settings: TrainSettings, loaded: LoadedPlayers
) -> None:
    """Give an untrained network those of `init`."""
    had, wanted, weights = earlier.settings.to_dict(), settings.model.to_dict(), earlier.state_dict()
    if not (had["cube"] and wanted["cube"]):  # a cube may be dropped, or added with new weights
        wanted["cube"] = had["cube"]
        weights = {name: each for name, each in weights.items() if not name.startswith("cube.")}
        weights |= {name: each for name, each in network.state_dict().items() if name.startswith("cube.")}
    if settings.grow:
        if had["policy"] != wanted["policy"]:
            raise InputError(
                "grow: cannot also add or drop a policy. Do the one, and give that run as init for the other"
            )
        wanted |= {key: had[key] for key in ("hidden", "pruner")}
    elif isinstance(network, ValueNetwork) and isinstance(earlier, ValueNetwork):  # a policy or a head may come or go
        has_other_policy = had["policy"] != wanted["policy"] and not (had["pruner"] and wanted["pruner"])
        wanted |= {key: had[key] for key in ("policy", "extra_outputs", *["pruner"] * has_other_policy)}
        if had == wanted:
            weights = _with_heads_of(network, weights, earlier.head.size + min(earlier.actions, network.actions))
    if changes := changes_between(had, wanted):
        raise InputError(f"init: {settings.init} has another model: its {changes}")
    if settings.grow:
        grow(earlier, network, loaded)
        return
    try:
        network.require_fit(weights)
    except InputError:
        raise InputError(f"init: {settings.init} does not have the network of {settings.algorithm}") from None
    network.load_state_dict(weights)
