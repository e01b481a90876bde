"""The result of a match, as a table."""

from rlgames.evaluation.summary import MatchResult
from rlgames.reporting.terminal import Terminal, percent, points


def show_match(terminal: Terminal, result: MatchResult, has_gammons: bool) -> None:
    rows = [("wins", percent(result.win_rate)), ("points per game", points(result.ppg))]
    if result.adjusted:
        rows += [
            ("wins, luck-adjusted", percent(result.adjusted.win_rate)),
            ("points per game, luck-adjusted", points(result.adjusted.ppg)),
        ]
    if has_gammons:
        rows += [
            ("gammons won (backgammons included)", percent(result.gammon_rate)),
            ("backgammons won", percent(result.backgammon_rate)),
            ("gammons lost (backgammons included)", percent(result.gammon_loss_rate)),
            ("backgammons lost", percent(result.backgammon_loss_rate)),
        ]
    else:
        rows.insert(1, ("draws", percent(result.draw_rate)))
    rows += [
        ("CPU seconds, player", f"{result.cpu_seconds.player:,.2f}"),
        ("CPU seconds, opponent", f"{result.cpu_seconds.opponent:,.2f}"),
    ]
    terminal.table((f"{result.games:,} games", "mean [95% interval]"), rows)
