"""What the leader asks of the followers, and what they answer."""

from typing import Any, NamedTuple

from torch import Tensor

from rlgames.cluster import source_digest
from rlgames.errors import InputError, RunError
from rlgames.games.checks import checked_afterstates, checked_positions
from rlgames.games.contract import Game
from rlgames.own_code import code_digest
from rlgames.training.algorithm_runner import Collected
from rlgames.training.preparation import input_digests
from rlgames.training.samples import Samples
from rlgames.training.selfplay.games import Plan, SelfPlay
from rlgames.training.selfplay.slots import Slots
from rlgames.training.settings import TrainSettings


class Prepare(NamedTuple):
    """Get ready for a run."""

    config: dict[str, Any]
    on_gpus: bool
    networks: dict[str, str]  # the digests, by name, of those that the leader has loaded


class Ready(NamedTuple):
    threads: int
    digests: dict[str, str | None]


class Work(NamedTuple):
    """Help to learn from one round, if there is a `lesson`. Then play shares of the next, with these weights."""

    weights: dict[str, Tensor]
    state: tuple[Any, dict[str, Tensor]] | None  # of a user's algorithm, packed
    lesson: tuple[Samples, Plan] | None
    shares: list[Plan]


class Done(NamedTuple):
    collected: dict[int, Collected]  # by the number of the share
    cpu_seconds: float
    signals: list[int]  # by which the rank has been asked to stop


def require_possible(game: Game, samples: Samples, slots: Slots | None = None) -> None:
    """Refuse another rank's states unless they are the game's, since compiled code checks no bounds.

    Those on a GPU never reach compiled code.
    """
    afterstates = [samples.get(name) for name in ("afterstates", "rival_afterstates")]
    try:
        for states in filter(_is_on_cpu, afterstates):
            checked_afterstates(game, states)
        if slots and _is_on_cpu(positions := slots.unfinished.get("positions")):
            checked_positions(game, positions, "positions")
    except InputError as error:
        raise RunError(f"another rank has sent what no game gives: {error}") from None


def _is_on_cpu(column: Any) -> bool:
    return column is not None and getattr(column, "is_cpu", True)


def digests_of(settings: TrainSettings, self_play: SelfPlay) -> dict[str, str | None]:
    """Of all that each rank reads from its own disk, by the words for it."""
    files = {f"the file behind {key}": digest for key, digest in input_digests(self_play).items()}
    return {"the code of rlgames": source_digest().hex(), "your own code": code_digest(settings.own_code), **files}
