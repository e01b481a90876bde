# @package _global_
# The champion's seventh stage. It carries on the sixth stage's fall of the learning rate.
experiment: champion_6
init: runs/champion_6
seed: 7
games: 960_000
optim:
  lr: 0.00074
  final_fraction: 0.78
  warm_up: 0.005
