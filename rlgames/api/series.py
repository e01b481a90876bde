"""What the commands share that save their games as they go: saying how to resume, and showing progress."""

from contextlib import closing

from rlgames.api.job import Job
from rlgames.evaluation.series.resumable import Series
from rlgames.folders import RESULT, record_start
from rlgames.players import Gnubg
from rlgames.reporting.terminal import duration, shell_words
from rlgames.settings import flatten


def begin(job: Job, series: Series) -> None:
    """Say where the work stands, and how to go on with it."""
    settings, say = series.settings, job.terminal.say
    if job.is_resumed and not (job.folder / RESULT).exists():
        record_start(job.folder, settings.to_dict())
        say(f"Resumed with {series.share_saved:.0%} of the games saved.")
        if job.earlier_device:
            say(f"They were played on {job.earlier_device}, which is not here. CPU times will mix the two.")
    if unchecked := series.journal.unchecked:
        say(
            f"{series.journal.path} was begun without checksums, so {unchecked:,} of its chunks "
            "could be checked only for their order and form."
        )
    again = job.resume_command(settings, settings.cluster)
    programs = [  # like own code, these run only if they are named again
        shell_words([f"++{key}={value}"])
        for key, value in flatten(settings.to_dict()).items()
        if key.endswith(".program") and ".options." not in key and value != Gnubg.program
    ]
    say(f"If it is stopped, go on with: {' '.join([again, *programs])}")
    if series.chunks_to_replay:
        say("Its saved games do not say which of them are repeats, and are played again to tell.")
        series.tell_repeats(job.map_chunks)


def play_rows(job: Job, series: Series, title: str) -> None:
    """Play what is left, with a progress bar. Rows differ in speed, so the time left is known once each has played."""
    with job.terminal.progress(title) as advance, closing(series.play(job.map_chunks)) as forecasts:
        announced = False
        for _, share, cpu_left in forecasts:
            seconds_left = None if cpu_left is None else cpu_left / max(job.threads, 1)
            if seconds_left is not None and not announced:
                job.terminal.say(f"Estimated time left: {duration(seconds_left)}")
                announced = True
            advance(share, seconds_left=seconds_left)
