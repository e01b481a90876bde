"""The frame of the commands that judge players: loading those, taking a folder, and resuming."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from rlgames import upgrade
from rlgames.cluster import Cluster
from rlgames.errors import InputError
from rlgames.evaluation.journal import Journal, device_of_journal, device_to_resume, require_unchanged
from rlgames.evaluation.settings import JudgingSettings, SeriesSettings
from rlgames.folders import (
    CONFIG,
    RESULT,
    new_run,
    read_config,
    read_journal_header,
    record_start,
    resumed_run,
    write_json,
)
from rlgames.games import load_game
from rlgames.games.stakes import Stakes
from rlgames.parallel import Chunk, Result, map_chunks, thread_count
from rlgames.paths import user_path
from rlgames.players import Gnubg
from rlgames.players.loaded import LoadedPlayers
from rlgames.players.player import PLAYERS, Player
from rlgames.reporting.terminal import Terminal, resume_command, shell_words
from rlgames.search.cube.match_equities import match_equities
from rlgames.search.tables import cube_table_of, solution_of
from rlgames.settings import RunSettings, flatten
from rlgames.stats import with_null_ends
from rlgames.sweep_record import networks_of_sweep

Schema = TypeVar("Schema", bound=RunSettings)
Judging = TypeVar("Judging", bound=JudgingSettings)


@dataclass(frozen=True)
class Job:
    """One command at work: its players, its folder, and where it shows and does things."""

    command: str
    is_resumed: bool
    loaded: LoadedPlayers
    folder: Path
    terminal: Terminal
    cluster: Cluster | None
    local_threads: int  # as many as the players' memory limits allow
    earlier_device: str | None = None  # on which a resumed run began, if that is not its device now
    started: float = field(default_factory=time.perf_counter)

    @property
    def threads(self) -> int:
        return self.cluster.threads() if self.cluster else self.local_threads

    def map_chunks(self, work: Callable[[Chunk], Result], chunks: Iterable[Chunk]) -> Generator[Result, None, None]:
        return self.cluster.map_chunks(work, chunks) if self.cluster else map_chunks(work, chunks, self.threads)

    def resume_command(self, settings: JudgingSettings, cluster: str | None = None) -> str:
        return resume_command(
            self.command, self.folder, [*settings.trust, settings.game, *self.loaded.named_code], cluster
        )

    def begin(self, settings: JudgingSettings, journal: Journal[Any], share_saved: float, work: str = "games") -> None:
        """Say where the work of a journal stands, and how to go on with it."""
        say = self.terminal.say
        if self.is_resumed and not (self.folder / RESULT).exists():
            record_start(self.folder, settings.to_dict())
            say(f"Resumed with {share_saved:.0%} of the {work} saved.")
            if changes := upgrade.played_otherwise(read_journal_header(self.folder)):
                say(f"An earlier release played those, with {' and '.join(changes)}. The result will mix the two.")
            if self.earlier_device:
                say(f"They were played on {self.earlier_device}, which is not here. CPU times will mix the two.")
        if journal.unchecked:
            say(
                f"{journal.path} was begun without checksums, so {journal.unchecked:,} of its chunks "
                "could be checked only for their order and form."
            )
        programs = [  # like own code, these run only if they are named again
            shell_words([f"++{key}={value}"])
            for key, value in flatten(settings.to_dict()).items()
            if key.endswith(".program") and ".options." not in key and value != Gnubg.program
        ]
        again = self.resume_command(settings, _cluster_of(settings))
        say(f"If it is stopped, go on with: {' '.join([again, *programs])}")

    def save(self, result: Mapping[str, Any]) -> None:
        """Write result.json, with where and how the work ran."""
        context = {
            "game": self.loaded.game.name,
            "wall_seconds": time.perf_counter() - self.started,
            "device": self.loaded.backend.device,
            "evaluator": self.loaded.evaluator,
            "threads": self.threads,
            "checkpoints": dict(self.loaded.sources),
        }
        context |= {"earlier_device": self.earlier_device} if self.earlier_device else {}
        write_json(self.folder / RESULT, with_null_ends({**context, **result}))


class CubePlay(NamedTuple):
    """The stakes that a command will meet."""

    for_money: bool
    most_away: int  # the most points that a side needs in a match, or 0 if there is none

    @classmethod
    def at(cls, stakes: Iterable[Stakes | None]) -> "CubePlay | None":
        aways = [max(each.away, each.opponent_away) for each in stakes if each is not None]
        return cls(min(aways) == 0, max(aways)) if aways else None


def load_players(
    settings: JudgingSettings,
    players: list[Player],
    device: str,
    terminal: Terminal,
    cube: CubePlay | None,
    resumed: Path | None = None,
) -> LoadedPlayers:
    """The players' networks, code and tables. A name stands for the network that the folder or sweep began with."""
    game = load_game(settings.game)
    solving: dict[str, Any] = {"threads": settings.threads, "onlooker": terminal}
    table = match_equities(settings.match_equities)
    if cube:
        game.cube_rules("the cube")
        table.require_score(cube.most_away)
        for player in players if cube.most_away else ():
            player.require_match_play()
    solve, for_money = partial(solution_of, **solving), bool(cube and cube.for_money)
    recorded = upgrade.networks_of(resumed) if resumed else networks_of_sweep(settings.out, game.name, for_money)
    loaded = LoadedPlayers.prepare(
        game,
        players,
        device,
        settings.evaluator,
        settings.trust,
        solve=solve,
        for_money=for_money,
        recorded=recorded,
        resumed=resumed,
    )
    return loaded.with_cube(table, for_money, partial(cube_table_of, **solving)) if cube else loaded


def notices(loaded: LoadedPlayers, players: list[Player]) -> list[str]:
    """Sentences on what the players' names stand for, how they run, and what they know of the cube."""
    on_the_cube = [player.cube_notice(loaded) for player in players if loaded.match_equities]
    return [*loaded.notices(players), *dict.fromkeys(filter(None, on_the_cube))]


def _cluster_of(settings: JudgingSettings) -> str | None:
    address: str | None = getattr(settings, "cluster", None)
    return address


@contextmanager
def start_job(
    command: str,
    settings: JudgingSettings,
    title: str,
    quiet: bool,
    resumed: Path | None = None,
    cube: CubePlay | None = None,
) -> Iterator[Job]:
    """Load the players, and only then take a folder, so that a mistake leaves nothing behind."""
    address = _cluster_of(settings)
    cube = CubePlay.at([settings.stakes]) if isinstance(settings, SeriesSettings) else cube
    device, began_on = settings.device, device_of_journal(resumed) if resumed else None
    if device == "auto" and address:
        device = "cpu"  # our GPU is not the workers'
    elif device == "auto" and resumed:
        device = device_to_resume(resumed)
    players, terminal = settings.participants(load_game(settings.game)), Terminal(quiet)
    loaded = load_players(settings, players, device, terminal, cube, resumed)
    threads = loaded.threads_for(players, thread_count(settings.threads))
    with (
        terminal.explaining_waits(),
        Cluster(address) if address else nullcontext() as cluster,
        resumed_run(resumed)
        if resumed
        else new_run(command, settings.out, settings.to_dict(), loaded.digests) as folder,
    ):
        loaded = loaded.with_modules_saved(folder)
        left_device = began_on if began_on != loaded.backend.device else None
        job = Job(command, bool(resumed), loaded, folder, terminal, cluster, threads, left_device)
        evaluator = f" Evaluator: {loaded.evaluator}." if loaded.evaluator else ""
        place = f", on {address}" if address else ""
        job.terminal.say(f"{title}. Device: {loaded.backend.device}.{evaluator} Threads: {job.threads}{place}.")
        for notice in notices(loaded, players):
            job.terminal.say(notice)
        yield job
        job.terminal.say(f"Saved in {folder}")


def stored_settings(schema: type[Schema], folder: Path, changes: Mapping[str, Any] | None) -> tuple[Schema, Schema]:
    """A run's settings as its folder has them, and with the changes.

    The folder has no say in which code is run, or which cluster is called: `changes` must name those again.
    """
    changes = changes or {}
    unread = {"trust", "cluster"} | changes.keys() & {"callback"}  # code that is replaced needs no trust
    config = {key: value for key, value in read_config(folder).items() if key not in unread}
    try:
        stored = schema.from_stored(config)
    except InputError as error:
        origin = f" It was written by `{command}`." if (command := upgrade.command_of(folder)) else ""
        raise InputError(f"resume: {folder / CONFIG} is no config of this command: {error}{origin}") from None
    changed = stored.changed(changes)
    try:
        stored = stored.with_trusted_code([*changed.trust, *changed.code_named_in(changes)])
    except InputError as error:
        raise InputError(f"resume: {folder}: {error}") from None
    settings = stored.changed(changes)
    if settings.out != stored.out and user_path(settings.out or folder).resolve() != folder.resolve():
        raise InputError(f"out: a resumed run stays in its own folder, {folder}")
    return stored, settings


def resumed_settings(schema: type[Judging], folder: Path, changes: Mapping[str, Any] | None) -> tuple[Judging, Judging]:
    """The settings that `stored_settings` gives, but a change that could alter a game is refused."""
    config = flatten(read_config(folder))
    # Another kind of player is refused first, since the stored player's keys would be blamed for not fitting it.
    kinds = {key: name for key, name in flatten(changes or {}).items() if key.endswith(".name") and key in config}
    require_unchanged(config, config | {key: name for key, name in kinds.items() if str(name) in PLAYERS})
    stored, settings = stored_settings(schema, folder, changes)
    require_unchanged(stored.fixed(), settings.fixed())
    return stored, settings
