defaults:
  - run
  - _self_
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

# experiment=NAME lays a preset from configs/experiment over these: gpu or novice.
games: 500_000            # the budget, which the schedules follow
minutes: null             # or a budget in wall time
resume: null              # a run's folder, to go on from its last checkpoint
checkpoint_every: 50_000  # games
log_every: 2_000          # games

model:
  encoding: tesauro
  body: mlp
  head: softmax
  hidden: [256, 64, 64]
  activation: relu        # relu, sigmoid or tanh

td:
  lam: 0.5                # λ
  lam_end: null           # if set, λ moves to it in a straight line
  games_per_round: 100    # played with the same weights

optim:
  name: soap              # soap, adam or sgd
  lr: 0.004
  schedule: linear        # linear, cosine or constant
  final_fraction: 0.01    # the share of lr at which the schedule ends
  weight_decay: 0.01
  batch_size: 2048        # positions, at most

eval:
  opponents: [pubeval]    # labels from eval.players; [] turns evaluation off
  every: 20_000           # games of training
  games: 4_000            # in each match
  players:
    pubeval: {name: pubeval}
    random: {name: random}
    novice: {name: network, checkpoint: novice}
    best: {name: network, checkpoint: best}
