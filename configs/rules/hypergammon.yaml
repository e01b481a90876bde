module: rlgames.games.backgammon.game
object: HYPERGAMMON
like_backgammon: true  # so it does not get the defaults in any_game.yaml
play: {opponent: mcts}
train:
  games: 300_000
  model: {encoding: distances}
  # Few checkers leave many boards that good play avoids, and large swings of luck.
  td: {epsilon: 0.4, luck: true, lam: 0.9, final_fraction: 0.8, games_per_round: 300, ramp_games: null}
  optim: {lr: 0.012, betas: [0.8, 0.99], weight_decay: 0.01, batch_size: 768, equity_weight: 10}
  eval:
    opponents: [pubeval]
    every: 25_000
    players:
      pubeval: {name: pubeval}
      random: {name: random}
      perfect: {name: perfect}
      mcts: {name: mcts, simulations: 1_000}
curves: {costs: {pubeval: 0.1}}
sizes: {full_budget: 30_000, speed: 3}
