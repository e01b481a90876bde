"""Tell when a run has collapsed although all its numbers are finite, and which setting is likely to blame."""

from dataclasses import replace

from rlgames.evaluation.history import History
from rlgames.models.evaluator import Evaluator
from rlgames.players.arena import Arena
from rlgames.search.trained import FrozenNetwork
from rlgames.settings import flatten
from rlgames.training.played import Played
from rlgames.training.selfplay import SelfPlay
from rlgames.training.settings import OptimSettings, TdSettings, TrainSettings

_GAMES_TO_LEARN = 10_000  # after which any sound recipe has left its untrained self far behind
_CLEAR_CHANGE = 0.5  # ppg, beyond the intervals of two matches
_FLAT = 0.1  # a deviation of the chance of winning over the boards of its games. A sound network's is near 0.27
_EXAMINED_GAMES = 20
_SUSPECTS = (
    "optim.lr",
    "optim.clip",
    "optim.weight_decay",
    "optim.batch_size",
    "optim.betas",
    "optim.equity_weight",
    "td.games_per_round",
    "td.lam",
)


def trial_games(arena: Arena, evaluator: Evaluator) -> Played:
    """Some games to examine a network on. Without dice they would all be one game, so half their moves are random."""
    self_play = SelfPlay(arena, 0, epsilon=0.0 if arena.game.has_dice else 0.5)
    return self_play.play(FrozenNetwork(evaluator), range(_EXAMINED_GAMES))[0]


def flatness(arena: Arena, played: Played, history: History, games: int) -> str | None:
    """Whether, after this many games of training, the network of some trial games tells no positions apart."""
    assert played.outcomes is not None
    chances = arena.game.outcomes.win_chance(played.outcomes[~played.done])
    if parent := history.parent:
        games += _GAMES_TO_LEARN if parent.games is None else parent.games
    if games >= _GAMES_TO_LEARN and len(chances) and chances.std() < _FLAT:
        return "it gives every position nearly the same chance of winning"
    return None


def fall(history: History) -> str | None:
    """A clear loss of strength. Random weights can play better than those of a sound run's first rounds."""
    for label in history.opponents:
        matches = [match for match in history.against(label) if match.step or history.parent]
        if matches:
            best, last = max(matches, key=lambda match: match.ppg.low), matches[-1]
            if last.ppg.high < best.ppg.low - _CLEAR_CHANGE:
                return f"against {label} it fell from {best.ppg.mean:+.2f} to {last.ppg.mean:+.2f} ppg"
    return None


def advice(settings: TrainSettings) -> str:
    """The settings that are not the tuned ones, likeliest first."""
    tuned = replace(settings, td=TdSettings(), optim=OptimSettings(name=settings.optim.name))
    given, usual = flatten(settings.to_dict()), flatten(tuned.to_dict())
    changed = [f"{key}={usual[key]} in place of {given[key]}" for key in _SUSPECTS if given[key] != usual[key]]
    if settings.td.target == "traces" or not changed:
        return f"Try another optim.lr than {settings.optim.lr:g}, first a lower one."
    return f"Try {', or '.join(text.replace(', ', ',') for text in changed)}."
