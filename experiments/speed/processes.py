"""Work across processes: training under torchrun, and matches on Dask."""

import statistics
import time

import psutil
from safetensors.numpy import load_file

from experiments.loopback import LoopbackCluster
from experiments.study import compile_training, run, seeds, sized, spread, table
from rlgames.cluster import Cluster
from rlgames.evaluation.matches.play import Match
from rlgames.players import Lookahead, Network, Pubeval
from rlgames.players.loaded import LoadedPlayers

_WORDS = ("train", "experiment=champion", "init=best_1", "games=3600", "eval.opponents=[]", "threads=1")
REPEATS = 3
CHUNKS = 400


def ranks() -> str:
    """Two ranks of one thread, beside one thread."""
    compile_training("experiment=champion")
    gains, alike = [], 0
    for seed in seeds(5):
        alone, shared = (run(f"speed/{time.time_ns()}", *_WORDS, f"seed={seed}", ranks=count) for count in (1, 2))
        gains.append(alone["wall_seconds"] / shared["wall_seconds"])
        ours, theirs = load_file(alone["checkpoint"]), load_file(shared["checkpoint"])
        alike += all((ours[name] == theirs[name]).all() for name in ours)
    return (
        f"Two ranks play **{spread(gains, '.2f')}** times the games a second of one thread. That is the median and "
        f"range over {len(gains)} seeds of `rlgames {' '.join(_WORDS)}`, with and without torchrun in turn.\n\n"
        f"In {alike} of the {len(gains)}, the two runs ended with the same weights, bit for bit."
    )


def _overheads(match: Match) -> tuple[float, float]:
    """CPU seconds a chunk, of the client and of the scheduler. Chunks of one pair make them easy to see."""
    with LoopbackCluster(workers=1) as machines, Cluster(machines.address) as cluster:
        scheduler, found = psutil.Process(machines.scheduler.pid), []
        for _ in range(1 + REPEATS):
            before = time.process_time(), sum(scheduler.cpu_times()[:2])
            list(cluster.map_chunks(match.play_pairs, (range(i, i + 1) for i in range(sized(CHUNKS, 1)))))
            found.append((time.process_time() - before[0], sum(scheduler.cpu_times()[:2]) - before[1]))
    client, scheduler = (statistics.median(seconds) / CHUNKS for seconds in zip(*found[1:], strict=True))
    return client, scheduler


def cluster() -> str:
    """The cost of a chunk on a Dask cluster, and how many workers one client can keep busy."""
    players = (Network(), Lookahead(plies=1), Lookahead(plies=2))
    loaded = LoadedPlayers.prepare("backgammon", players)
    client, scheduler = _overheads(Match(loaded, Network(), Pubeval(), seed=0))
    lines = []
    for player in players:
        match = Match(loaded, player, Pubeval(), seed=0)
        match.play_pairs(range(1))
        pairs, started = next(match.chunks(sized(10**6, 2))), time.process_time()
        match.play_pairs(pairs)
        seconds = time.process_time() - started
        line = {"player": player.label, "games a chunk": 2 * len(pairs), "CPU s a chunk": f"{seconds:.2f}"}
        lines.append(line | {"worker threads kept busy": f"{seconds / max(client, scheduler):,.0f}"})
    return (
        f"A chunk costs the client {1000 * client:.1f} ms of CPU time and the scheduler {1000 * scheduler:.1f} ms: the "
        f"median of {REPEATS} runs of {CHUNKS} chunks, with one worker on loopback. The last column is a chunk's work "
        f"divided by the larger of the two. It is a ceiling, and was not tried at that scale.\n\n{table(lines)}"
    )
