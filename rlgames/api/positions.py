"""`grade` and `analyze`: a player's decisions in given positions."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from rlgames.api.job import CubePlay, start_job
from rlgames.api.results import AnalyzeResult, Graded
from rlgames.compiled.streams import stream
from rlgames.errors import InputError
from rlgames.evaluation.matches.seat import Seat
from rlgames.evaluation.positions.grade import answer, mark
from rlgames.evaluation.positions.problems import CubeProblem, read_moves_or_cubes
from rlgames.evaluation.positions.settings import AnalyzeSettings, GradeSettings
from rlgames.games import load_game
from rlgames.games.contract import Game
from rlgames.games.events import event_of, event_text, has_rolls, how_to_choose
from rlgames.games.reading import read_situation, read_stakes
from rlgames.games.stakes import Offer, Stakes
from rlgames.players import Perfect, Player, Rollout
from rlgames.players.agent import Turn
from rlgames.players.catalogue import NetworkBased
from rlgames.reporting.positions import cube_record, move_records, show_analysis, show_grade, show_notices

_OPTIONAL = ("simulations", "folder", "outcomes", "equity", "cube")  # which a result file leaves out where unused


def grade(settings: GradeSettings, *, quiet: bool = False) -> Graded:
    """Mark a player's choices on a file of positions with known answers: of moves, or of cube actions."""
    game, player = load_game(settings.game), settings.player
    problems = read_moves_or_cubes(game, settings.positions)
    cube = CubePlay.at(each.stakes for each in problems if isinstance(each, CubeProblem))
    with start_job("grade", settings, f"{player.label} on {settings.positions}", quiet, cube=cube) as job:
        show_notices(job.terminal, problems)
        chunks = []
        with job.terminal.progress("Grading") as advance:
            for chunk in answer(job.loaded, player, problems, settings.seed, job.threads):
                chunks.append(chunk)
                advance(len(chunks) * player.chunk_size / len(problems))
        result = mark(game, problems, chunks)
        job.save({"player": player.to_dict(), **{k: v for k, v in asdict(result).items() if v is not None}})
        show_grade(job.terminal, game, result)
    return Graded(**vars(result), folder=str(job.folder))


def analyze(settings: AnalyzeSettings, *, quiet: bool = False) -> AnalyzeResult:
    """Rank the moves of one position. With no dice in a game that has them, value the position."""
    game, player = load_game(settings.game), settings.player
    situation = read_situation(game, settings.position)
    chance, stakes, ignored = situation.chance if game.has_dice else 0, None, situation.ignored
    if settings.dice is not None:
        chance = event_of(game, settings.dice)
    if chance is None and not isinstance(player, NetworkBased | Perfect):
        raise InputError(_needs_dice(game, player))
    knows_cube = not isinstance(player, Rollout) or player.uses_network
    may_use_cube = bool(game.cube) and knows_cube
    if settings.cube or (may_use_cube and (chance is None or (settings.cube is None and _has_stakes(game, settings)))):
        stakes, ignored = read_stakes(game, settings.position)
    with start_job("analyze", settings, player.label, quiet, cube=CubePlay.at([stakes])) as job:
        if ignored:
            job.terminal.say(ignored)
        job.terminal.board(game.draw(situation.state))
        if stakes:
            job.terminal.say(str(stakes))
        if game.has_dice and chance is not None:
            job.terminal.say(f"{'Dice' if has_rolls(game) else 'Chance'}: {event_text(game, chance)}")
        keys = np.array([stream(settings.seed, "analyze")])
        turn = Turn(situation.state[None].copy(), np.array([chance or 0]), keys, np.arange(1))
        with Seat(player, job.loaded) as seat:
            ranking = [] if chance is None else seat.rank(turn, stakes.rows() if stakes else None)
            value = _value(game, seat, turn, stakes if knows_cube else None) if chance is None else {}
            cost = seat.cost
        moves = move_records(game, situation.state, ranking)
        result = AnalyzeResult(moves, cost.cpu_seconds, cost.leaves, cost.simulations, cost.cut_off, **value)
        figures = {key: each for key, each in asdict(result).items() if each or key in value or key not in _OPTIONAL}
        job.save({"player": player.to_dict(), **figures, **({"stakes": stakes._asdict()} if stakes else {})})
        show_analysis(job.terminal, game, figures)
    return replace(result, folder=str(job.folder))


def _has_stakes(game: Game, settings: AnalyzeSettings) -> bool:
    """Whether the position is of a match or has a turned cube. Any ID has a centred one, so that says nothing."""
    stakes = read_stakes(game, settings.position).stakes
    return bool(stakes.away) or stakes.cube > 1


def _value(game: Game, seat: Seat, turn: Turn, stakes: Stakes | None) -> dict[str, Any]:
    """The outcomes come from cubeless play, whatever the stakes."""
    outcomes = seat.ask(lambda agent: agent.position_outcomes(turn))[0]
    value = {"outcomes": outcomes.tolist(), "equity": float(game.outcomes.equity(outcomes))}
    if stakes:
        offer = Offer(turn.states, stakes.rows(), turn.keys)
        value["cube"] = cube_record(seat.ask(lambda agent: agent.cube_values(offer)))
    return value


def _needs_dice(game: Game, player: Player) -> str:
    other = f"Without one, choose a player that values positions, such as network, and not {player.name}."
    if has_rolls(game):
        return f"dice: give the roll, as in dice=31, since the position holds none. {other}"
    return f"dice: the position holds no chance event. {how_to_choose(game)} {other}"
