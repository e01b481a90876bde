# @package _global_
# The most strength in a few minutes: a smaller network than the champion's, which learns from rivals from the start.
minutes: 10
model:
  hidden: [256, 128, 64]
  pruner: 64
td:
  lam: 0.7
  final_fraction: 0.3
  luck: true
  rivals: 60
  games_per_round: 60
  replay: 40
optim:
  lr: 0.003
  warm_up: 0.01
  betas: [0.6, 0.99]
  weight_decay: 0.04
  batch_size: 1536
  equity_weight: 6
eval:
  opponents: []
