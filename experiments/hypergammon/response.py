"""How much of a player's exact exploitability the preset `best_response` finds."""

from experiments.benchmark.graded import words_of
from experiments.study import run, seeds, sized, table
from rlgames.players import Network, Player, Pubeval

_FEW_GAMES, _MORE_GAMES = 6_000, 15_000


def _shared() -> tuple[str, str]:
    return sized("game=hypergammon_2", "game=hypergammon_1"), "threads=1"


def _line(name: str, folder: str, player: Player, seed: int, *start: str) -> dict[str, str]:
    folder, shared = f"hypergammon/response/{folder}", _shared()
    lost = run(f"{folder}-perfect", "evaluate", *shared, *words_of(player), "opponent=perfect", "exact=true")
    most = run(f"{folder}-exact", "evaluate", *shared, *words_of(player), "best_response=true")
    against = words_of(player, "td.opponent")
    trained = run(folder, "train", "experiment=best_response", *shared, *against, *start, f"seed={100 + seed}")
    responder = f"player.checkpoint={trained['checkpoint']}"
    won = run(f"{folder}-won", "evaluate", *shared, responder, *words_of(player, "opponent"), "exact=true")
    exploitability, bound = -most["ppg"]["mean"], trained["matches"][-1]["ppg"]["low"]
    return {
        "player": name,
        "loss to perfect": f"{-lost['ppg']['mean']:.4f}",
        "exploitability": f"{exploitability:.4f}",
        "the trained response wins": f"{won['ppg']['mean']:.4f}",
        "share": f"{won['ppg']['mean'] / exploitability:.0%}",
        "the bound that it reports": f"{bound:.4f}" if bound and bound > 0 else "none",
    }


def _network(games: int, seed: int) -> str:
    words = (*_shared(), f"games={games}", "eval.opponents=[]", f"seed={seed}")
    return str(run(f"hypergammon/response/player-{games}-{seed}", "train", *words)["checkpoint"])


def response() -> str:
    """The trained best response beside the exact one, in two-checker hypergammon."""
    lines = [
        _line(f"a network of {games:,} games, seed {seed}", f"{games}-{seed}", Network(_network(games, seed)), seed)
        for games, seed in [*((_FEW_GAMES, seed) for seed in seeds()), (_MORE_GAMES, 0)]
    ]
    stronger = _network(_MORE_GAMES, 0)
    lines.append(_line("the same, and given as init too", "init", Network(stronger), 0, f"init={stronger}"))
    return f"""{table([*lines, _line("pubeval", "pubeval", Pubeval(), 0)])}

All are ppg with two checkers, and exact but for the bound, which is from the run's own last match. Each response is
one run of `rlgames train experiment=best_response game=hypergammon_2 td.opponent=PLAYER`."""
