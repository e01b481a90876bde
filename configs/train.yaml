defaults:
  - run
  - _self_
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

# experiment=NAME lays a preset over these: champion, gpu, novice or td_gammon, as does a FILE.yaml.
games: 600_000            # the budget, which the schedules follow
minutes: null             # or a budget in wall time
resume: null              # a run's folder, to go on from its last checkpoint
init: null                # a checkpoint, to start from its model and weights
checkpoint_every: 50_000  # games
log_every: 2_000          # games

model:
  encoding: tesauro       # or your own, as FILE.py:NAME
  body: mlp               # or your own
  head: softmax           # softmax or sigmoid
  hidden: [128, 64, 64]
  activation: squared_relu  # relu, squared_relu, sigmoid or tanh
  pruner: 0               # hidden units of a small network that picks the moves which the large one values
  options: {}             # keywords for your own body

td:
  target: returns         # returns (λ-returns), traces or one_roll
  lam: 0.7                # λ at the start
  schedule: linear        # linear, cosine or constant
  final_fraction: 0.2     # the share of lam at which the schedule ends
  luck: false             # subtract what each roll was worth from the returns, at 21 times the evaluations
  games_per_round: 100    # played with the same weights

optim:
  name: soap              # soap, adam, sgd, or any class, such as torch.optim.RMSprop
  lr: null                # null is tuned for the optimiser and activation: 0.005 for soap
  schedule: linear        # linear, cosine or constant
  final_fraction: 0.01    # the share of lr at which the schedule ends
  betas: [0.5, 0.99]      # sgd takes the first as its momentum
  weight_decay: null      # null is tuned likewise: 0.03 for soap
  batch_size: null        # positions, at most. null is tuned likewise: 3072 for soap
  clip: null              # the largest norm of a gradient, or 0 for no limit. null is 0, but 0.5 for a tuned sgd
  equity_weight: 5.0      # of the equity's squared error, which is added to the head's loss
  options: {}             # keywords for an optimiser that is named by its class

eval:
  opponents: [pubeval, mcts]  # labels from eval.players; [] turns evaluation off
  every: 25_000           # games of training
  games: 4_000            # in each match
  stride: {mcts: 5}       # a slow opponent is played only every so many times,
  max_games: {mcts: 200}  # and for at most so many games
  players:
    pubeval: {name: pubeval}
    mcts: {name: mcts, checkpoint: novice, simulations: 40, seconds: null, exploration: null, playout: auto, solver: true}
    random: {name: random}
    novice: {name: network, checkpoint: novice}
    best: {name: network, checkpoint: best}
