# @package _global_
# The champion's fifth stage, `best_2`. The learning rate falls to almost nothing, and λ to 0.4, for less noisy targets.
experiment: champion_2
init: runs/champion_4
grow: false
seed: 5
games: 900_000
checkpoint_every: 30_000
td:
  schedule: linear
  final_fraction: 0.57
optim:
  lr: 0.00037
  final_fraction: 0.01
  warm_up: 0.004
