# @package _global_
# The most strength in a few minutes: a smaller network than the champion's, which learns from rivals from the start.
minutes: 10
model:
  hidden: [192, 64, 64]
  pruner: 64
td:
  lam: 0.85
  final_fraction: 0.6
  luck: true
  rivals: 120
  games_per_round: 60
  ramp_games: 4000
  replay: 60
  reuse: 2
optim:
  lr: 0.004
  warm_up: 0.01
  betas: [0.6, 0.99]
  weight_decay: 0.1
  batch_size: 3072
  equity_weight: 6
eval:
  opponents: []
