"""Rick Janowski's model of the doubling cube, for money and in matches.

A game's *worth* to a player is its points in money play. In a match it is twice the chance to win the match, less 1.

If the chance of winning moved in tiny steps, a player would double exactly at the *cash point*, where taking and
passing are worth the same. Worth would then be a line through four points: a certain loss, the opponent's cash point,
the player's own, and a certain win. That is a fully *live* cube. Each cash point follows from the line for the next
higher cube, so they are found from the highest useful cube down. The model blends that line with the cubeless worth.
"""

from typing import Any, TypeAlias

import numpy as np

from rlgames.arrays import Doubles, Floats
from rlgames.compiled.jit import helper, inline, kernel
from rlgames.games.stakes import CENTRED, CUBE_LIMIT, MINE, StakesRows
from rlgames.models.evaluator import CubeColumn

Point: TypeAlias = tuple[float, float]  # a chance of winning the game, and the worth there
Shares: TypeAlias = tuple[float, float]  # of a side's wins: the gammons that are no backgammons, and the backgammons
Columns: TypeAlias = tuple[float, float, float, float]  # a worth for each `CubeColumn`

_OWNED, _CENTRED, _JACOBY, _OPPONENT_OWNS = map(int, CubeColumn)
_COLUMNS = len(CubeColumn)


@inline
def column_of(stakes: Any) -> int:
    """The `CubeColumn` of one row of stakes."""
    if stakes.owner == CENTRED:
        return _JACOBY if stakes.jacoby else _CENTRED
    return _OWNED if stakes.owner == MINE else _OPPONENT_OWNS


@inline
def payoff(table: Doubles, stakes: Any, points: int) -> float:
    """The worth of a game that ends with these points. `table` is that of `MatchEquities`."""
    if stakes.away == 0:
        return float(points)
    is_crawford_over = int(min(stakes.away, stakes.opponent_away) == 1)
    away, opponent_away = max(stakes.away - max(points, 0), 0), max(stakes.opponent_away + min(points, 0), 0)
    return float(2 * table[is_crawford_over, away, opponent_away] - 1)


@inline
def mean_payoff(table: Doubles, stakes: Any, points: int, shares: Shares) -> float:
    """Of a win, or of a loss, where a single game gives `points`."""
    single = payoff(table, stakes, points)
    gammon, backgammon = payoff(table, stakes, 2 * points), payoff(table, stakes, 3 * points)
    return single + shares[0] * (gammon - single) + shares[1] * (backgammon - single)


@inline
def _shares(backgammons: float, gammons: float, singles: float) -> Shares:
    wins = backgammons + gammons + singles
    return (gammons / wins, backgammons / wins) if wins > 0 else (0.0, 0.0)


@inline
def chance_and_shares(outcomes: Doubles) -> tuple[float, Shares, Shares]:
    """The chance to win, and the shares of the wins and of the losses."""
    won, lost = _shares(outcomes[0], outcomes[1], outcomes[2]), _shares(outcomes[5], outcomes[4], outcomes[3])
    return outcomes[0] + outcomes[1] + outcomes[2], won, lost


@inline
def is_of_use(stakes: Any, away: int, cube: int) -> bool:
    """Whether a side that owned this cube could gain by turning it."""
    return cube < CUBE_LIMIT and not stakes.crawford and (away == 0 or away > cube)


@inline
def _worth_at(chance: float, left: Point, right: Point) -> float:
    width = right[0] - left[0]
    return left[1] + (right[1] - left[1]) * (chance - left[0]) / width if width > 0 else right[1]


@inline
def _point_of(worth: float, left: Point, right: Point) -> Point:
    share = (worth - left[1]) / (right[1] - left[1]) if right[1] > left[1] else 0.0
    return left[0] + (right[0] - left[0]) * min(max(share, 0.0), 1.0), worth


@helper
def _cash_points(table: Doubles, stakes: Any, won: Shares, lost: Shares) -> tuple[Point, Point]:
    """The opponent's and the player's, at the present cube. A side with no use for the cube has its certain win."""
    cube = stakes.cube
    while is_of_use(stakes, stakes.away, cube) or is_of_use(stakes, stakes.opponent_away, cube):
        cube *= 2
    loss, win = (0.0, mean_payoff(table, stakes, -cube, lost)), (1.0, mean_payoff(table, stakes, cube, won))
    theirs, mine = loss, win
    while cube > stakes.cube:
        cube //= 2
        theirs, mine = (
            _point_of(payoff(table, stakes, -cube), loss, mine),
            _point_of(payoff(table, stakes, cube), theirs, win),
        )
        loss, win = (0.0, mean_payoff(table, stakes, -cube, lost)), (1.0, mean_payoff(table, stakes, cube, won))
        theirs = theirs if is_of_use(stakes, stakes.opponent_away, cube) else loss
        mine = mine if is_of_use(stakes, stakes.away, cube) else win
    return theirs, mine


@inline
def _live(chance: float, loss: Point, theirs: Point, mine: Point, win: Point) -> float:
    """The worth with a fully live cube, on the line through four points."""
    if chance < theirs[0]:
        return _worth_at(chance, loss, theirs)
    if chance <= mine[0]:
        return _worth_at(chance, theirs, mine)
    return _worth_at(chance, mine, win)


@helper
def _no_double(table: Doubles, stakes: Any, outcomes: Doubles, efficiency: float) -> Columns:
    cube, (chance, won, lost) = stakes.cube, chance_and_shares(outcomes)
    theirs, mine = _cash_points(table, stakes, won, lost)
    loss, win = (0.0, mean_payoff(table, stakes, -cube, lost)), (1.0, mean_payoff(table, stakes, cube, won))
    single_loss, single_win = (0.0, payoff(table, stakes, -cube)), (1.0, payoff(table, stakes, cube))
    # An opponent who risks nothing by doubling can do so on the next turn.
    is_their_double_free = 0 < stakes.away <= cube and is_of_use(stakes, stakes.opponent_away, cube)

    def blend(loss: Point, theirs: Point, mine: Point, win: Point, is_doubled_at_once: bool) -> float:
        live = _live(chance, loss, theirs, mine, win)
        worth = efficiency * live + (1 - efficiency) * _worth_at(chance, loss, win)
        return min(worth, max(live, theirs[1])) if is_doubled_at_once else worth

    return (
        blend(loss, loss, mine, win, False),
        blend(loss, theirs, mine, win, is_their_double_free),
        blend(single_loss, theirs, mine, single_win, is_their_double_free),
        blend(loss, theirs, win, win, is_their_double_free),
    )


@kernel
def worths_by_column(table: Doubles, stakes: StakesRows, outcomes: Doubles, efficiencies: Doubles) -> Doubles:
    """[n, CubeColumn], for the side on roll if it does not double now, from its cubeless outcomes [n, 6].

    They are at the stakes' cube and score, wherever the stakes have that cube.
    """
    worths = np.empty((len(stakes), _COLUMNS))
    for i in range(len(stakes)):
        for column, worth in enumerate(_no_double(table, stakes[i], outcomes[i], efficiencies[i])):
            worths[i, column] = worth
    return worths


@kernel
def own_columns(worths: Floats | Doubles, stakes: StakesRows) -> Doubles:
    """[n]: from each row of `worths` [n, CubeColumn], the one for its stakes."""
    found = np.empty(len(stakes))
    for i in range(len(stakes)):
        found[i] = worths[i, column_of(stakes[i])]
    return found


def no_double_worths(table: Doubles, stakes: StakesRows, outcomes: Doubles, efficiencies: Doubles) -> Doubles:
    """[n]: as `worths_by_column`, for the cube where the stakes have it."""
    worths: Doubles = own_columns(worths_by_column(table, stakes, outcomes, efficiencies), stakes)
    return worths


@kernel
def payoffs(table: Doubles, stakes: StakesRows, results: Any) -> Doubles:
    """[n]: the worth of ending each game with a result [n], at its cube."""
    worths = np.empty(len(stakes))
    for i in range(len(stakes)):
        worths[i] = payoff(table, stakes[i], results[i] * stakes[i].cube)
    return worths
