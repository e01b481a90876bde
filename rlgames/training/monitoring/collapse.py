"""Tell when a run has collapsed although all its numbers are finite, and what to try then."""

from dataclasses import replace

from rlgames.evaluation.history import History
from rlgames.models.evaluator import Evaluator
from rlgames.players.loaded import LoadedPlayers
from rlgames.search.trained import FrozenNetwork
from rlgames.settings import flatten
from rlgames.training.selfplay.games import SelfPlay
from rlgames.training.selfplay.played import Played
from rlgames.training.settings import OptimSettings, TdSettings, TrainSettings

_GAMES_TO_LEARN = 10_000  # after which any sound recipe has left its untrained self far behind
_CLEAR_CHANGE = 0.5  # ppg, beyond the intervals of two matches
_FLAT = 0.1  # a deviation of the chance of winning over the boards of its games. A sound network's is near 0.27
_TRIALS = (range(1), range(1, 4), range(4, 20))  # the numbers of the trial games, batch by batch
_STALLING_TURNS = 500  # in the average game
_SUSPECTS = ("optim.lr", "optim.weight_decay")  # which wreck a network when they are much too high
_FAR = 3  # times the tuned value
_SHORT_BUDGET = 100_000  # games. A longer run's default rate is lower, but not because this one's would collapse


def trial_games(loaded: LoadedPlayers, evaluator: Evaluator) -> Played:
    """Twenty games to examine a network on, or fewer if it stalls, since each can then cost forty usual ones.

    Without dice they would all be one game, so half their moves are random.
    """
    self_play, batches = SelfPlay(loaded, 0, epsilon=0.0 if loaded.game.has_dice else 0.5), []
    for numbers in _TRIALS:
        batches.append(self_play.play(FrozenNetwork(evaluator), numbers)[0])
        if sum(len(played.turn) for played in batches) > _STALLING_TURNS * numbers.stop:
            break
    return Played.join(batches)


def should_have_learnt(history: History, games: int) -> bool:
    """Whether a sound run would tell positions apart after this many games, and those behind its `init`."""
    if parent := history.parent:
        games += _GAMES_TO_LEARN if parent.games is None else parent.games
    return games >= _GAMES_TO_LEARN


def flatness(loaded: LoadedPlayers, played: Played) -> str | None:
    """The finding, if the network of some trial games tells no positions apart."""
    assert played.outcomes is not None
    chances = loaded.game.outcomes.win_chance(played.outcomes[~played.done])
    if len(chances) and chances.std() < _FLAT:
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
    """What to try. One run cannot show the cause, so it names only a setting that is high enough to be suspect."""
    short = replace(settings, games=_SHORT_BUDGET, minutes=None, cpu_minutes=None)
    tuned = replace(short, td=TdSettings(), optim=OptimSettings(name=settings.optim.name))
    given, usual = flatten(settings.to_dict()), flatten(tuned.to_dict())
    suspects = [key for key in _SUSPECTS if 0 < _FAR * usual[key] <= given[key]]
    if settings.td.target == "traces" or not suspects:
        return "One run cannot show why. Look at its health curves, and try other seeds to see whether it recurs."
    return f"Try {', or '.join(f'{key}={usual[key]} in place of {given[key]}' for key in suspects)}."
