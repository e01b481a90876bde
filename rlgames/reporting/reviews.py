"""Reviews of people's matches: as records, and in the terminal."""

from collections.abc import Sequence

from rlgames.evaluation.positions.review import (
    ErrorRates,
    Judged,
    JudgedMatch,
    MatchReview,
    Mistake,
    PlayerReview,
    PlayerTotal,
)
from rlgames.games.backgammon.dice import DICE
from rlgames.games.backgammon.formats.stakes_in_ids import xgid_with_stakes
from rlgames.games.records import PlayedMatch
from rlgames.games.stakes import Stakes
from rlgames.reporting.terminal import Terminal
from rlgames.text import one_line

PAGE = "review.html"
MOST_SHOWN = 20  # players, in the terminal and in a figure
RATES = "An error rate is the equity lost in each decision, in thousandths, and PR is half of it. Lower is better."
_WORST = 3  # of each player's mistakes, in a summary


def match_review(match: JudgedMatch, file: str, page: str, same_as: str | None) -> MatchReview:
    played = match.played
    facts = len(played.games), played.rolls, played.score, played.length, played.notes, played.comments
    return MatchReview(file, page, *facts, same_as, match.players, [_mistake(played, each) for each in match.mistakes])


def _mistake(match: PlayedMatch, judged: Judged) -> Mistake:
    turn, stakes, roll = judged.turn, judged.stakes, judged.turn.event if judged.kind == "move" else None
    position = xgid_with_stakes(turn.state, stakes._replace(crawford=is_crawford_game(stakes)), roll, match.length)
    if stakes.crawford and not is_crawford_game(stakes):  # an XGID's last field is the cube's limit
        position = f"{position.rpartition(':')[0]}:{stakes.cube.bit_length() - 1}"
    return Mistake(
        player=match.names[judged.side],
        game=judged.game,
        line=turn.line,
        kind=judged.kind,
        dice=None if roll is None else "{}-{}".format(*DICE[roll]),
        played=judged.played.name,
        best=judged.alternatives[0].name,
        loss=judged.loss,
        position=position,
    )


def is_crawford_game(stakes: Stakes) -> bool:
    """Whether it is. `stakes.crawford` alone does not tell, as it also stands for a cube that is at a file's limit."""
    fewer, more = sorted((stakes.away, stakes.opponent_away))
    return stakes.crawford and stakes.cube == 1 and fewer == 1 < more


def kind_of(match: MatchReview) -> str:
    article = "an" if match.length in (8, 11, 18) else "a"
    return f"{article} {match.length}-point match" if match.length else "a money session"


def headline(match: MatchReview) -> str:
    games = f"{match.games:,} game{'s' * (match.games != 1)} and {match.rolls:,} roll{'s' * (match.rolls != 1)}"
    return f"{kind_of(match)}, with {games}. The score is {match.score[0]}-{match.score[1]}."


def pr_text(player: ErrorRates) -> str:
    return "none" if player.pr is None else f"{player.pr:.1f}"


def _rate_cells(player: ErrorRates) -> dict[str, str]:
    def rate(value: float, decisions: int) -> str:
        return f"{value:.1f} in {decisions:,}" if decisions else "none"

    return {
        "PR": pr_text(player),
        "error rate": rate(player.error_rate, player.moves + player.cube_decisions),
        "for moves": rate(player.move_error_rate, player.moves),
        "for the cube": rate(player.cube_error_rate, player.cube_decisions),
    }


def player_cells(match: MatchReview, player: PlayerReview) -> dict[str, str]:
    luck = f"{player.luck:+z.1%} of the match" if match.length else f"{player.luck:+z.2f} points"
    return {"player": player.name, **_rate_cells(player), "luck": luck}


def total_cells(player: PlayerTotal) -> dict[str, str]:
    return {"player": player.name, "matches": f"{player.matches:,}", **_rate_cells(player)}


def worst_mistakes(match: JudgedMatch, side: int) -> list[int]:
    """The places of one side's worst mistakes among those of the match."""
    own = [number for number, each in enumerate(match.mistakes) if each.side == side]
    return sorted(own, key=lambda number: -match.mistakes[number].loss)[:_WORST]


def show_in_full(terminal: Terminal, review: MatchReview, match: JudgedMatch) -> None:
    terminal.say(f"\n{one_line(review.file)}: {headline(review)}")
    terminal.lines([player_cells(review, each) for each in review.players])
    lines = [
        {
            "worst mistakes": each.player,
            **({"line": str(each.line)} if match.played.has_lines else {"game, move": f"{each.game}, {each.line}"}),
            "played": " ".join(filter(None, (each.dice, each.played))),
            "best": each.best,
            "loss": f"{each.loss:.3f}",
        }
        for side in range(2)
        for each in (review.mistakes[number] for number in worst_mistakes(match, side))
    ]
    if lines:
        terminal.lines(lines)
    for note in review.notes:
        terminal.say(one_line(note))


def show_in_brief(terminal: Terminal, review: MatchReview) -> None:
    players = " against ".join(f"{each.name} (PR {pr_text(each)})" for each in review.players)
    terminal.say(one_line(f"{review.file}: {players}, {review.score[0]}-{review.score[1]} in {kind_of(review)}."))
    for note in review.notes:
        terminal.say(one_line(f"  {note}"))


def show_totals(terminal: Terminal, players: Sequence[PlayerTotal]) -> None:
    others = f" The index has {len(players) - MOST_SHOWN:,} more players." * (len(players) > MOST_SHOWN)
    terminal.say(f"\nTotals over all the matches.{others}")
    terminal.lines([total_cells(each) for each in players[:MOST_SHOWN]])
