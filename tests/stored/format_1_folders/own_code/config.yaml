seed: 0
threads: 1
out: own_code
device: cpu
evaluator: auto
trust: []
games: 400
minutes: null
checkpoint_every: 200
log_every: 40
init: null
model:
  encoding: mine.py:counts
  body: mine.py:Residual
  head: softmax
  hidden:
  - 128
  - 64
  - 64
  activation: squared_relu
  pruner: 0
  options:
    width: 4
td:
  target: returns
  lam: 0.7
  schedule: linear
  final_fraction: 0.2
  luck: false
  games_per_round: 4
optim:
  name: torch.optim.RMSprop
  lr: 0.001
  schedule: linear
  final_fraction: 0.01
  betas:
  - 0.5
  - 0.99
  weight_decay: 0.03
  batch_size: 3072
  equity_weight: 5.0
  options: {}
eval:
  opponents:
  - pubeval
  every: 200
  games: 20
  stride:
    mcts: 5
  max_games:
    mcts: 200
  players:
    pubeval:
      name: pubeval
    mcts:
      name: mcts
      playout: auto
      simulations: 40
      seconds: null
      exploration: null
      solver: true
      checkpoint: novice
      batch: 16
      memory_mb: 1024.0
      tree_mb: 256.0
    random:
      name: random
    novice:
      name: network
      checkpoint: novice
      prune: false
    best:
      name: network
      checkpoint: best
      prune: false
