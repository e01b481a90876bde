# @package _global_
# Rounds and batches large enough to keep a GPU busy. The device is still chosen by `device`.
games: 4_000_000
checkpoint_every: 400_000
log_every: 20_000
td:
  games_per_round: 4096
optim:
  batch_size: 8192
eval:
  every: 200_000
