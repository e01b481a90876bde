"""Choose the way of a run's self-play: whole games, slots on the CPU, or slots that stay on the device."""

from typing import Any

import torch

from rlgames.arrays import States
from rlgames.compiled.on_tensors import has_gpu_compiler
from rlgames.errors import InputError
from rlgames.games.contract import Game
from rlgames.own_code import load
from rlgames.parallel import thread_count
from rlgames.players.loaded import LoadedPlayers
from rlgames.training.algorithms import Td, algorithm_class
from rlgames.training.selfplay.games import SelfPlay
from rlgames.training.selfplay.slots import DeviceSelfPlay, SlotSelfPlay
from rlgames.training.settings import TrainSettings

_DONE_BY_SLOTS = ("freeze", "collect", "targets", "learn", "check")  # they see an actor or a round's samples


def obstacle_to_slots(settings: TrainSettings) -> str | None:
    """The setting that needs whole games."""
    td, kind = settings.td, algorithm_class(settings)
    if settings.algorithm != "td":
        if not issubclass(kind, Td) or kind.online:
            return f"algorithm={settings.algorithm}"
        if replaced := [name for name in _DONE_BY_SLOTS if getattr(kind, name) is not getattr(Td, name)]:
            return f"the method {replaced[0]} of {settings.algorithm}"
    if td.target != "returns":
        return f"td.target={td.target}"
    return next((f"td.{key}" for key in (*td.exploration, "opponent") if getattr(td, key)), None)


def obstacle_to_device(settings: TrainSettings, game: Game, device: str) -> str | None:
    """Why self-play could not stay on this device, even in slots, as a clause."""
    if game.tensor_play is None:
        return f"{game.name} has no moves in torch"
    if (kind := torch.device(device).type) not in ("cpu", "cuda"):
        return f"torch lacks the operations for its moves on {kind}"
    if setting := obstacle_to_slots(settings):
        return f"{setting} needs whole games"
    if kind == "cuda" and getattr(load(game.tensor_play), "is_compiled", False) and not has_gpu_compiler():
        return f"the moves of {game.name} need numba-cuda there, which the extra `cuda` installs"
    return None


def self_play_for(settings: TrainSettings, loaded: LoadedPlayers, starts: States | None) -> SelfPlay:
    """On the CPU it stays on tensors only with evaluator=torch, since the fused evaluator is faster there."""
    td, backend, needs_whole_games = settings.td, loaded.backend.for_learning, obstacle_to_slots(settings)
    obstacle = None
    if backend.is_only_torch:
        no_slots = None if td.games_at_once else "td.games_at_once is null"
        obstacle = obstacle_to_device(settings, loaded.game, backend.device) or no_slots
    note = obstacle and (
        f"Self-play takes the host loop, since {obstacle}: the CPU makes the moves, and waits for the device each turn."
    )
    common: dict[str, Any] = {"starts": starts, "starts_share": td.starts_share}
    if td.games_at_once is None:
        common |= {key: getattr(td, key) for key in (*td.exploration, "opponent")}
        return SelfPlay(loaded, settings.seed, note=note, may_overlap_rounds=not needs_whole_games, **common)
    if needs_whole_games:
        raise InputError(f"td.games_at_once: {needs_whole_games} needs whole games, so it must be null")
    at_once = f"{td.games_at_once:,} games at once"
    common |= {"slots": td.games_at_once, "luck": td.luck, "rivals": bool(td.rivals)}
    if backend.is_only_torch and not obstacle:
        return DeviceSelfPlay(loaded, settings.seed, note=f"Self-play stays on the device, with {at_once}.", **common)
    note = note or f"Self-play runs {at_once}, which go on from round to round."
    return SlotSelfPlay(loaded, settings.seed, note=note, threads=thread_count(settings.threads), **common)
