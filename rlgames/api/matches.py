from dataclasses import asdict

from rlgames.api.job import start_job
from rlgames.evaluation.match import Match
from rlgames.evaluation.settings import EvaluateSettings
from rlgames.evaluation.summary import MatchResult, join, summarise
from rlgames.players.arena import Arena
from rlgames.reporting.matches import show_match


def evaluate(settings: EvaluateSettings, *, quiet: bool = False) -> MatchResult:
    """Play a match, in pairs of games with the same dice and swapped seats."""
    player, opponent = settings.player, settings.opponent
    arena = Arena.prepare(settings.game, (player, opponent), settings.device, settings.evaluator)
    with start_job("evaluate", settings, arena, f"{player.label} against {opponent.label}", quiet) as job:
        chunks, played = [], 0
        with job.terminal.progress("Playing") as advance:
            for scores in Match(arena, player, opponent, settings.seed).play(settings.games, job.threads):
                chunks.append(scores)
                played += scores.points.size
                advance(played / settings.games)
        result = summarise(join(chunks), arena.game.max_points)
        show_match(job.terminal, result, has_gammons=arena.game.max_points > 1)
        job.finish({"player": player.to_dict(), "opponent": opponent.to_dict(), **asdict(result)})
    return result
