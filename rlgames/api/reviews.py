from rlgames.api.job import CubePlay, start_job
from rlgames.api.results import Reviewed
from rlgames.errors import InputError
from rlgames.evaluation.participants import Participant
from rlgames.evaluation.review import judge_turns, review_of
from rlgames.evaluation.review_settings import ReviewSettings
from rlgames.folders import write_atomically
from rlgames.games import load_game
from rlgames.games.backgammon import Backgammon
from rlgames.games.backgammon.formats.replay import read_match_file
from rlgames.games.records import PlayedMatch
from rlgames.paths import user_path
from rlgames.reporting.reviews import PAGE, match_record, review_page, show_review
from rlgames.search.match_equities import match_equities


def review(settings: ReviewSettings, *, quiet: bool = False) -> Reviewed:
    """Judge people's matches. Files that cannot be read are listed in the result, and it is an error if none can."""
    matches, failures = _read(settings)
    if not matches:
        raise InputError(failure_text(failures))
    stakes = CubePlay.at(game.stakes for match in matches.values() for game in match.games)
    with start_job("review", settings, f"Reviewing with {settings.player.label}", quiet, cube=stakes) as job:
        arena, reviews = job.arena, []
        for file, match in matches.items():
            parts = judge_turns(arena, settings.player, match, settings.seed, job.threads)
            turns = sum(len(game.turns) for game in match.games)
            reviews.append(
                review_of(file, match, job.terminal.track("Judging", parts, turns, lambda part: part.turns), arena)
            )
            show_review(job.terminal, reviews[-1])
        assert arena.match_equities
        judge = Participant.of(settings.player, arena)
        method = f"The judge is {judge.label}, with the network {judge.network} and {arena.match_equities.name}."
        write_atomically(job.folder / PAGE, review_page(reviews, failures, method))
        errors = [{"file": file, "error": cause} for file, cause in failures.items()]
        job.save({"player": settings.player.to_dict(), "matches": list(map(match_record, reviews)), "errors": errors})
        job.terminal.say(f"\n{method}\nAn error rate is in thousandths of equity lost, for each of so many decisions.")
        job.terminal.say(f"Open {job.folder / PAGE} to see each mistake on its board.")
    return Reviewed(reviews, failures, folder=str(job.folder))


def review_or_fail(settings: ReviewSettings) -> None:
    """The command: it reviews what it can, and then reports the other files as an error."""
    if failures := review(settings).failures:
        raise InputError(failure_text(failures))


def failure_text(failures: dict[str, str]) -> str:
    return "\n".join(f"{file}: {cause}" for file, cause in failures.items())


def _read(settings: ReviewSettings) -> tuple[dict[str, PlayedMatch], dict[str, str]]:
    game, table = load_game(settings.game), match_equities(settings.match_equities)
    if not isinstance(game, Backgammon):
        raise InputError(f"game: review reads matches of backgammon and its variants, and not of {game.name}")
    matches, failures = {}, {}
    for file in settings.files:
        try:
            match = read_match_file(user_path(file), game, settings.jacoby, settings.max_megabytes)
            table.require_score(match.length)
            matches[file] = match
        except InputError as error:
            failures[file] = str(error)
    return matches, failures
