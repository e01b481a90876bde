# @package _global_
# The champion's fourth stage. It carries on the fall of the learning rate.
experiment: champion_2
init: runs/champion_3
seed: 4
games: 922_080
checkpoint_every: 30_000
optim:
  lr: 0.00079
  final_fraction: 0.47425
  warm_up: 0.003709
