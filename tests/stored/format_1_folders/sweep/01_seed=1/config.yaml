seed: 1
threads: 1
out: sweep/01_seed=1
device: cpu
evaluator: auto
trust: []
games: 400
minutes: null
checkpoint_every: 200
log_every: 40
init: null
model:
  encoding: tesauro
  body: mlp
  head: softmax
  hidden:
  - 4
  activation: squared_relu
  pruner: 0
  options: {}
td:
  target: returns
  lam: 0.7
  schedule: linear
  final_fraction: 0.2
  luck: false
  games_per_round: 4
optim:
  name: adam
  lr: 0.005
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
