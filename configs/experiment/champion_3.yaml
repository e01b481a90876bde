# @package _global_
# The champion's third stage. It carries on the second stage's fall of the learning rate.
experiment: champion_2
init: runs/champion_2
seed: 3
games: 900_000
checkpoint_every: 30_000
optim:
  lr: 0.00123
  final_fraction: 0.64
  warm_up: 0.004
