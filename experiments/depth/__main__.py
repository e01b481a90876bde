"""How deep to roll out, and how many moves to try."""

from experiments.depth.by_games import direct, ladder, study
from experiments.depth.defaults import defaults
from experiments.depth.disputes import disputes
from experiments.depth.grids import best, default_run, frontier, novice, steps
from experiments.study import main

main(__file__, best, default_run, novice, steps, frontier, defaults, disputes, study, direct, ladder)
