# @package _global_
# The champion's ninth stage. The rate goes on falling.
experiment: champion_6
init: runs/champion_8
seed: 9
games: 384_000
optim:
  lr: 0.000456
  final_fraction: 0.86
  warm_up: 0.01
