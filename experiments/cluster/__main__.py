"""What a chunk costs the client and the scheduler of a Dask cluster. Run it while nothing else does."""

import statistics
import time

import psutil

from experiments.cluster.loopback import LoopbackCluster
from experiments.study import main, table
from rlgames.cluster import Cluster
from rlgames.evaluation.matches.play import Match
from rlgames.players import Lookahead, Network, Pubeval
from rlgames.players.loaded import LoadedPlayers

REPEATS = 3
CHUNKS = 400


def _overheads(match: Match) -> tuple[float, float]:
    """CPU seconds a chunk, of the client and of the scheduler. Chunks of one pair make them easy to see."""
    with LoopbackCluster(workers=1) as machines, Cluster(machines.address) as cluster:
        scheduler, found = psutil.Process(machines.scheduler.pid), []
        for _ in range(1 + REPEATS):
            before = time.process_time(), sum(scheduler.cpu_times()[:2])
            list(cluster.map_chunks(match.play_pairs, (range(i, i + 1) for i in range(CHUNKS))))
            found.append((time.process_time() - before[0], sum(scheduler.cpu_times()[:2]) - before[1]))
    client, scheduler = (statistics.median(seconds) / CHUNKS for seconds in zip(*found[1:], strict=True))
    return client, scheduler


def cost() -> str:
    """The cost of a chunk on a Dask cluster, and how many workers one client can keep busy."""
    players = (Network(), Lookahead(plies=1), Lookahead(plies=2))
    loaded = LoadedPlayers.prepare("backgammon", players)
    client, scheduler = _overheads(Match(loaded, Network(), Pubeval(), seed=0))
    lines = []
    for player in players:
        match = Match(loaded, player, Pubeval(), seed=0)
        match.play_pairs(range(1))
        pairs, started = next(match.chunks(10**6)), time.process_time()
        match.play_pairs(pairs)
        seconds = time.process_time() - started
        line = {"player": player.label, "games a chunk": 2 * len(pairs), "CPU s a chunk": f"{seconds:.2f}"}
        lines.append(line | {"worker threads kept busy": f"{seconds / max(client, scheduler):,.0f}"})
    return (
        f"A chunk costs the client {1000 * client:.1f} ms of CPU time and the scheduler {1000 * scheduler:.1f} ms: the "
        f"median of {REPEATS} runs of {CHUNKS} chunks, with one worker on loopback. The last column is a chunk's work "
        f"divided by the larger of the two. It is a ceiling, and was not tried at that scale.\n\n{table(lines)}"
    )


main(__file__, cost)
