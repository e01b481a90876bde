"""How much of its benchmark a comparison uses, and how many games it plays, unless the user says so.

Both follow from the settings, through fixed estimates of cost, and not from a clock. So they are the same on any
machine. The estimates are CPU seconds with the shipped network for backgammon, and are good to a factor of about two.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from rlgames.evaluation.positions.problems import count_of_rows
from rlgames.evaluation.resolve import sizing_of
from rlgames.evaluation.series.benchmark import ALONE_SHARE, kind_of_trials, sharing_groups
from rlgames.evaluation.series.settings import CompareSettings
from rlgames.evaluation.series.stopping import FEWEST_PAIRS
from rlgames.games import load_game
from rlgames.models.checkpoint import shipped_networks
from rlgames.players import Gnubg, Lookahead, Mcts, MonteCarlo, Own, Player, Rollout, Sage

_BENCHMARK_SECONDS = 600.0  # with the match, about ten minutes on two cores with AVX2
_MATCH_SHARE = 1 / 4  # of the whole time
_UNNOTICED_SECONDS = 3.0  # so much may be spent on either part in any case
_MARGIN = 10  # on that, for a user's own network or player, which may be far slower than the estimates
_FEWEST_DECISIONS = 100
_TURNS = 27  # of one side in a game
_GAMES_A_POINT = 0.8  # of a match's length

_QUICK = 2.5e-5  # a decision without search
_UNKNOWN = 1e-2  # a decision of the user's own code
_ROLLS = 21
_PRUNED_ROLL, _TRIAL_ROLL, _UNPRUNED_ROLL = 3.6e-6, 4.0e-6, 2.3e-5  # the best move with one roll
_MOVES, _TRIAL_TURNS = 20, 35  # of a position, and from one to the end of its game
_OVERHEAD = 0.02  # the part of its cost that a rollout still has when a dearer one has done its work
_SURE_TRIALS = 72  # before any candidate is dropped
_SIMULATION, _GUIDED_SIMULATION = 1.5e-5, 4e-5
_ENGINE, _ENGINE_PLY = 1.7e-4, 15  # a decision at 0 plies, and the factor of each further ply


def sized(settings: CompareSettings) -> CompareSettings:
    """With `benchmark_decisions`, and with `games` where the benchmark ranks the rows."""
    if settings.benchmark is None:
        return settings
    rows, sizing = settings.rows(), sizing_of(settings)
    seconds = _benchmark_seconds(rows)
    wanted = max(_rounded(_BENCHMARK_SECONDS / seconds), _FEWEST_DECISIONS)
    if sizing.benchmark_follows:  # it then costs no more than the games do
        spare = _UNNOTICED_SECONDS if _are_shipped(settings) else _UNNOTICED_SECONDS / _MARGIN
        wanted = min(wanted, max(_TURNS * _fewest_games(settings), _rounded(spare / seconds)))
    available = count_of_rows(load_game(settings.game), settings.benchmark, "benchmark")
    decisions = min(settings.benchmark_decisions or wanted, available)
    if not sizing.games_follow:
        return replace(settings, benchmark_decisions=decisions)
    shared = decision_seconds(settings.opponent) + settings.luck * 2 * _ROLLS * _PRUNED_ROLL
    a_pair = 2 * _TURNS * sum(decision_seconds(row) + shared for row in rows.values())
    allowance = max(decisions * seconds * _MATCH_SHARE / (1 - _MATCH_SHARE), _UNNOTICED_SECONDS)
    games = min(2 * max(_rounded(allowance / a_pair), 1), settings.games)
    return replace(settings, benchmark_decisions=decisions, games=games)


def _are_shipped(settings: CompareSettings) -> bool:
    shipped = shipped_networks(settings.game).keys()
    return all(not row.own_code and shipped >= set(row.checkpoints) for row in settings.rows().values())


def _fewest_games(settings: CompareSettings) -> int:
    count = min(settings.count, 2 * FEWEST_PAIRS) if settings.may_stop_early else settings.count
    return count * math.ceil(_GAMES_A_POINT * (settings.match_length or 1))


def _rounded(number: float) -> int:
    """To two digits."""
    return round(float(f"{number:.2g}"))


def _benchmark_seconds(rows: Mapping[str, Player]) -> float:
    """Of all rows for one decision. Rollouts that share their work cost about as much as the dearest of each kind."""
    total = 0.0
    for group in sharing_groups(rows):
        by_kind = defaultdict(list)
        for label in group:
            by_kind[kind_of_trials(rows[label])].append(decision_seconds(rows[label]))
        alone, together = sum(map(sum, by_kind.values())), sum(map(max, by_kind.values()))
        together += _OVERHEAD * (alone - together)
        total += ALONE_SHARE * alone + (1 - ALONE_SHARE) * together
    return total


def decision_seconds(player: Player) -> float:
    """The estimate for one decision of a player."""
    match player:
        case Lookahead(plies=plies) if plies:
            is_narrowed = player.window is not None or player.prune is not False
            return _QUICK + _searched(player.candidates, is_narrowed) * _ahead(player, plies)
        case Rollout():
            return _QUICK + _searched(player.candidates, player.window is not None) * _rolled_out(player)
        case Mcts():
            each = _GUIDED_SIMULATION if player.checkpoint else _SIMULATION
            return player.seconds or (player.simulations or 0) * each
        case MonteCarlo():
            return player.simulations * _SIMULATION
        case Gnubg() | Sage():
            return _ENGINE * math.pow(_ENGINE_PLY, player.plies)
        case Own():
            return _UNKNOWN
    return _QUICK


def _searched(candidates: int, is_narrowed: bool) -> float:
    """The moves that are searched in an average decision. Windows leave few, and often none."""
    if candidates == 1:
        return 0
    return 0.7 * math.sqrt(min(candidates, _MOVES / 2)) if is_narrowed else min(candidates, _MOVES)


def _ahead(player: Lookahead | Rollout, plies: int) -> float:
    """Of one move."""
    pruned = _TRIAL_ROLL if isinstance(player, Rollout) else _PRUNED_ROLL
    return math.pow(_ROLLS, plies) * (_UNPRUNED_ROLL if player.prune is False else pruned)


def _rolled_out(player: Rollout) -> float:
    """Of one move. Its trials share their first two turns."""
    turns, trials = (
        min(_TRIAL_TURNS if player.truncate is None else player.truncate, _TRIAL_TURNS),
        float(player.trials),
    )
    if player.drop is not None and trials > _SURE_TRIALS:
        trials = _SURE_TRIALS * (trials / _SURE_TRIALS) ** 0.35
    filtering = 2 * _ahead(player, min(player.filter_plies, turns))
    own_turns = max(turns - 2, 0) * _ahead(player, 1) if player.luck else turns * 2 * _ahead(player, 0)
    searched = min(player.searched_turns, turns - 1)
    searching = min(trials, _ROLLS**searched) * 2 * _ahead(player, 1) if searched > 0 else 0
    return filtering + searching + trials * (own_turns + (turns * decision_seconds(player.base) if player.base else 0))
