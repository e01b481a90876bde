"""All that a run needs to go on exactly where it was, and its file."""

import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from rlgames.compiled.streams import stream
from rlgames.errors import InputError
from rlgames.models.checkpoint import (
    checkpoint_path,
    checkpoints_of,
    code_records,
    digest_of,
    network_from,
    read_checkpoint,
    save_network,
)
from rlgames.models.evaluator import NotFiniteError
from rlgames.models.network import ValueNetwork
from rlgames.models.tensor_files import read_tensors, write_tensors
from rlgames.models.torch_evaluator import TorchEvaluator
from rlgames.parallel import thread_count
from rlgames.settings import changes_between
from rlgames.training.first_release import first_release_history
from rlgames.training.history import History, Parent
from rlgames.training.learner import Learner
from rlgames.training.optimiser_state import pack_state, restore_state
from rlgames.training.selfplay import Samples, self_play
from rlgames.training.settings import TrainSettings, learning_keys, require_same_learning

STATE = "state.safetensors"
_KIND = "run state"
_WEIGHTS = "network/"
_REHEARSAL_RATE = 1e-4


@dataclass
class Progress:
    games: int = 0  # played and learnt from
    cpu_seconds: float = 0.0  # of self-play and learning
    wall_seconds: float = 0.0  # of the whole loop, evaluation included: what `minutes` limits
    eval_cpu_seconds: float = 0.0
    eval_wall_seconds: float = 0.0
    evaluations: dict[str, Any] = field(default_factory=dict)  # the latest result for each opponent, with its `step`
    cut_off: int = 0  # games of self-play that reached the turn limit


@dataclass
class RunState:
    learner: Learner
    progress: Progress = field(default_factory=Progress)
    history: History = field(default_factory=History)
    pending: Samples | None = None  # the round that was played while the last one was learnt
    recent: Samples | None = None  # the round that was learnt last, to test the network on; it is not stored

    def save(self, folder: Path, settings: TrainSettings) -> Path:
        """Write the state, and then the network alone as a checkpoint. Returns the checkpoint."""
        network, progress, parent = self.learner.network, asdict(self.progress), self.history.parent
        tensors = {_WEIGHTS + name: tensor for name, tensor in network.state_dict().items()}
        if self.pending:
            tensors["pending/after"] = torch.from_numpy(self.pending.after)
            tensors["pending/targets"] = torch.from_numpy(self.pending.targets)
        records = {
            "config": settings.to_dict(),
            "progress": progress,
            "history": asdict(self.history),
            "pending_games": self.pending.games if self.pending else 0,
            "pending_cut_off": self.pending.cut_off if self.pending else 0,
            "optimiser": pack_state(self.learner.optimiser, tensors),
        }
        write_tensors(folder / STATE, _KIND, tensors, records | code_records(network))
        path = checkpoint_path(folder, self.progress.games)
        save_network(path, network, settings.to_dict(), progress | {"parent": asdict(parent) if parent else None})
        return path

    @classmethod
    def fresh(cls, settings: TrainSettings, device: str) -> "RunState":
        """With random weights, or those of `init`."""
        if settings.init is None:
            network, parent = ValueNetwork(settings.model, stream(settings.seed, "weights")), None
        else:
            network, records = read_checkpoint(settings.init, settings.trusted)
            if changes := changes_between(network.settings.to_dict(), settings.model.to_dict()):
                raise InputError(f"init: {settings.init} has another model: its {changes}")
            parent = Parent.of_checkpoint(digest_of(network), records)
        return cls(_learner(network, settings, device), history=History(parent))

    @classmethod
    def open(cls, folder: Path, settings: TrainSettings, device: str) -> "RunState":
        """The folder's state, or a fresh one if the run has saved nothing yet."""
        path = folder / STATE
        if not path.exists():
            if checkpoints_of(folder):
                raise InputError(f"resume: {path} is missing, and checkpoints alone cannot resume a run")
            return cls.fresh(settings, device)
        tensors, records = read_tensors(path, _KIND)
        try:
            return cls._from_stored(folder, settings, device, tensors, records)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"resume: {path} is damaged: {error!r}") from None

    @classmethod
    def _from_stored(
        cls,
        folder: Path,
        settings: TrainSettings,
        device: str,
        tensors: dict[str, torch.Tensor],
        records: dict[str, Any],
    ) -> "RunState":
        stored = TrainSettings.from_dict(learning_keys(records["config"]))
        require_same_learning(stored.with_trusted_code(settings.trusted), settings)
        weights = {name.removeprefix(_WEIGHTS): tensors[name] for name in tensors if name.startswith(_WEIGHTS)}
        learner = _learner(network_from(settings.model, weights, records), settings, device)
        restore_state(learner.optimiser, records["optimiser"], tensors)
        if "history" not in records and records["progress"]["games"]:
            learner.set_mode("eval")  # the first release saved in the other mode
        pending = None
        if games := records["pending_games"]:
            after, targets = tensors["pending/after"].numpy(), tensors["pending/targets"].numpy()
            pending = Samples(after, targets, games, records.get("pending_cut_off", 0))
        if "history" in records:
            history = History.from_dict(records["history"])
        else:
            history = first_release_history(folder, records["config"], records["progress"])
        return cls(learner, Progress(**records["progress"]), history, pending)

    @classmethod
    def rehearse(cls, settings: TrainSettings) -> None:
        """Learn from one game, save and open again: own code that cannot be stored is refused before any work."""
        state = cls.fresh(settings, "cpu")
        with tempfile.TemporaryDirectory() as name, suppress(NotFiniteError):  # the run itself reports that
            actor = TorchEvaluator(state.learner.network, "cpu")
            state.learner.learn(self_play(actor, 0, range(1), 1.0), _REHEARSAL_RATE, 0, actor)
            try:
                state.save(Path(name), settings)
                cls._from_stored(Path(name), settings, "cpu", *read_tensors(Path(name, STATE), _KIND))
            except (KeyError, TypeError, ValueError, AttributeError, RuntimeError) as error:
                code = " or ".join(settings.own_code)
                raise InputError(f"{code} keeps state that cannot be saved and restored: {error}") from None


def _learner(network: ValueNetwork, settings: TrainSettings, device: str) -> Learner:
    return Learner(network, settings.optim, device, thread_count(settings.threads))
