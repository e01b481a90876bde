# @package _global_
# The champion's fourth stage. It carries on the fall of the learning rate.
defaults:
  - champion_2
  - _self_

init: runs/champion_3
seed: 4
games: 750_000
checkpoint_every: 30_000
optim:
  lr: 0.00079
  final_fraction: 0.57237
  warm_up: 0.00456
