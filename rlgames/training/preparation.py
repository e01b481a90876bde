"""Load and check all that a run needs from outside."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from rlgames.errors import InputError
from rlgames.games import load_game
from rlgames.players import Perfect
from rlgames.players.loaded import LoadedPlayers
from rlgames.search.graph import require_solvable
from rlgames.search.tables import Onlooker, solution_of
from rlgames.training.algorithms import algorithm_class
from rlgames.training.monitoring.exact_curve import wants_truth
from rlgames.training.selfplay.games import SelfPlay
from rlgames.training.selfplay.routes import stays_on_device
from rlgames.training.selfplay.starts import read_starts
from rlgames.training.settings import TrainSettings


def prepare(
    settings: TrainSettings, onlooker: Onlooker | None = None, recorded: Mapping[str, str] | None = None
) -> SelfPlay:
    """The run's self-play, whose `loaded` also holds the opponents of its matches.

    `onlooker` sees any solving. `recorded` is as in `LoadedPlayers.prepare`.
    """
    game, td = load_game(settings.game), settings.td
    algorithm_class(settings).require_playable(game)
    if td.luck and not game.has_dice:
        raise InputError(f"td.luck: {game.name} has no dice")
    if td.luck:
        game.probabilities_on(1, "td.luck=true")
    starts = None if td.starts is None else read_starts(game, td.starts)
    device = "cpu" if algorithm_class(settings).needs_cpu and settings.device == "auto" else settings.device
    if settings.eval.exact:
        require_solvable(game, "eval.exact=true")
    players = [*settings.opponents, *[Perfect()] * wants_truth(settings, game)]
    solve = partial(solution_of, threads=settings.threads, onlooker=onlooker)
    loaded = LoadedPlayers.prepare(
        game, players, device, settings.evaluator, settings.trusted, learning=True, solve=solve, recorded=recorded
    )
    if settings.optim.name == "soap" and loaded.backend.is_apple_gpu:
        raise InputError("optim.name: soap needs operations that torch lacks on mps. Give optim.name=adam.")
    knobs = (td.epsilon, td.temperature, starts, td.opponent)
    self_play = SelfPlay(loaded, settings.seed, *knobs, random_turns=td.random_turns, starts_share=td.starts_share)
    return with_route(self_play, settings)


def with_route(self_play: SelfPlay, settings: TrainSettings) -> SelfPlay:
    is_on_device = stays_on_device(settings, self_play.loaded)
    return replace(self_play, has_slots=settings.td.games_at_once is not None, is_on_device=is_on_device)


def input_digests(self_play: SelfPlay) -> dict[str, str]:
    """By key, of the files that decide what is learnt. A name can come to mean other contents."""
    digests = {}
    if self_play.starts is not None:
        digests["td.starts"] = hashlib.sha256(self_play.starts.tobytes()).hexdigest()[:16]
    if self_play.opponent and (names := self_play.opponent.checkpoints):
        digests["td.opponent"] = "+".join(self_play.loaded.sources[name]["weights"] for name in names)
    return digests
