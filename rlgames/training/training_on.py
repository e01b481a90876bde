"""A run that starts from a trained network: which one `init` stands for, and the learning rate that suits it.

A new network's rate makes a trained one forget, and the run must then have the games to learn it all again. So a run
with fewer games than its checkpoint has behind it gets that share of the rate. experiments/learning measures this.
"""

from collections.abc import Mapping
from typing import Any

from rlgames.evaluation.history import Parent
from rlgames.games import load_game
from rlgames.models.checkpoint import kept_name
from rlgames.own_code import is_own
from rlgames.settings import flatten
from rlgames.sweep_record import networks_of_sweep
from rlgames.training.settings import TrainSettings

# What a checkpoint counts as, if no count of games tells how much it knows. That keeps even `best` safe in a short run.
_GAMES_IN_DOUBT = 100_000


def init_checkpoint(settings: TrainSettings, networks: Mapping[str, str] | None = None) -> str:
    """Today's name for the network that `init` stood for when the run's sweep began. Outside a sweep it is `init`.

    `networks` has their digests by name, in place of that sweep's record.
    """
    init, game = str(settings.init), load_game(settings.game)
    networks = networks_of_sweep(settings.out, game.name) if networks is None else networks
    return kept_name(init, game, False, networks.get(init), settings.trusted)


def rate_for_init(settings: TrainSettings, records: Mapping[str, Any]) -> float:
    """The default `optim.lr` of a run from `init`.

    `settings` have the rate of a new network. `records` are those of the checkpoint, which may tell of no training.
    """
    share = settings.expected_games / max(_games_behind(settings, records), 1)
    return settings.optim.lr if share >= 1 else float(f"{share * settings.optim.lr:.3g}")


def _games_behind(settings: TrainSettings, records: Mapping[str, Any]) -> int:
    """How many games went into the weights that this run changes."""
    if settings.algorithm == "cube":  # a checkpoint does not say how many of its games were its cube's
        return _GAMES_IN_DOUBT if records["architecture"].get("cube") else 0
    before, now = records["architecture"], settings.model
    if now.policy and not before.get("policy") and not (now.pruner and before.get("pruner")):
        return 0  # a new policy starts from nothing, and it is the policy that plays
    games = Parent.of_checkpoint("", records).games
    if games is None or _may_know_more(records.get("config") or {}, settings):
        return max(games or 0, _GAMES_IN_DOUBT)
    return games


def _may_know_more(config: Mapping[str, Any], settings: TrainSettings) -> bool:
    """Whether the run with this config may have learnt more from its games than this run would from as many.

    Targets less luck have less noise. An own algorithm may have had a teacher, and `init` hides what came before.
    """
    had_luck = flatten(config).get("td.luck") and not settings.td.luck
    was_own = is_own(str(config.get("algorithm"))) and not is_own(settings.algorithm)
    was_taught = config.get("algorithm") == "distill" and settings.algorithm != "distill"
    return bool(had_luck or was_own or was_taught or config.get("init"))
