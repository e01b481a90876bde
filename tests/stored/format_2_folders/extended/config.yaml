seed: 0
threads: 1
out: extended
device: auto
evaluator: auto
trust: []
game: backgammon
algorithm: td
options: {}
games: 200
minutes: null
init: null
grow: false
extend: first_stage
tag: null
checkpoint_every: 200
log_every: 100
share_learning: null
model:
  encoding: tesauro
  body: mlp
  head: softmax
  hidden:
  - 8
  activation: squared_relu
  pruner: 0
  options: {}
  policy: false
  cube: 0
td:
  target: returns
  lam: 0.14
  schedule: constant
  final_fraction: 0.2
  luck: false
  games_per_round: 20
  epsilon: 0.0
  temperature: 0.0
  replay: 0
  starts: null
  opponent: null
  symmetries: true
  games_at_once: null
  random_turns: 0
  reuse: 1.0
  starts_share: 1.0
  rivals: 0.0
alphazero:
  simulations: 32
  root: puct
  exploration: 1.25
  noise: 0.25
  noise_concentration: 1.0
  temperature: 1.0
  temperature_turns: 12
  solver: true
  reuse: 2.0
optim:
  name: adam
  lr: 0.0009
  schedule: linear
  final_fraction: 0.01
  betas:
  - 0.5
  - 0.99
  weight_decay: 0.03
  batch_size: 512
  equity_weight: 5.0
  options: {}
  clip: 0.0
  warm_up: 0.0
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
  points: null
  max_share: null
  positions: null
  exact: null
