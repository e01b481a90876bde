"""Which of three ways a run's self-play takes, and the words for it.

With `td.games_at_once` it plays in slots. It then stays on the device if the network runs through torch and the game
has `tensor_play`. Otherwise the CPU makes the moves, in slots or in whole games.
"""

from rlgames.errors import InputError
from rlgames.players.loaded import LoadedPlayers
from rlgames.training.algorithms import Td, algorithm_class
from rlgames.training.settings import TrainSettings

_MADE_FOR_SLOTS = ("freeze", "collect", "targets", "learn", "check")  # they see an actor or a round's samples


def obstacle_to_slots(settings: TrainSettings) -> str | None:
    """The setting that needs whole games."""
    td, kind = settings.td, algorithm_class(settings)
    if settings.algorithm != "td":
        if not issubclass(kind, Td) or kind.online:
            return f"algorithm={settings.algorithm}"
        if replaced := [name for name in _MADE_FOR_SLOTS if getattr(kind, name) is not getattr(Td, name)]:
            return f"the method {replaced[0]} of {settings.algorithm}"
    if td.target != "returns":
        return f"td.target={td.target}"
    return next((f"td.{key}" for key in (*td.exploration, "opponent", "rivals") if getattr(td, key)), None)


def obstacle_to_device(loaded: LoadedPlayers) -> str | None:
    if loaded.game.tensor_play is None:
        return f"{loaded.game.name} has no moves in torch"
    if loaded.backend.kind not in ("cpu", "cuda"):
        return f"torch lacks the operations for them on {loaded.backend.kind}"
    return None


def takes_gpu_sizes(settings: TrainSettings, loaded: LoadedPlayers) -> bool:
    """Whether a new run could keep its self-play on a card."""
    return loaded.backend.kind == "cuda" and not obstacle_to_slots(settings) and not obstacle_to_device(loaded)


def stays_on_device(settings: TrainSettings, loaded: LoadedPlayers) -> bool:
    """On the CPU it does so only with evaluator=torch, since the compiled rules are faster there."""
    if settings.td.games_at_once is None:
        return False
    if obstacle := obstacle_to_slots(settings):
        raise InputError(f"td.games_at_once: {obstacle} needs whole games, so it must be null")
    return loaded.backend.is_only_torch and not obstacle_to_device(loaded)


def path_note(settings: TrainSettings, loaded: LoadedPlayers) -> str | None:
    """A sentence for the start of a run. The usual path on a CPU needs none."""
    slots = f"{settings.td.games_at_once:,} games at once" if settings.td.games_at_once else None
    if stays_on_device(settings, loaded):
        return f"Self-play stays on the device, with {slots}."
    if not loaded.backend.is_only_torch:
        return slots and f"Self-play runs {slots}, which go on from round to round."
    whole_games = obstacle_to_slots(settings)
    cause = obstacle_to_device(loaded) or (f"{whole_games} needs it" if whole_games else "td.games_at_once is null")
    return f"Self-play takes the host loop, since {cause}: the CPU makes the moves, and waits for the device each turn."
