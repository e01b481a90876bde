module: rlgames.games.backgammon.game
object: NACKGAMMON
like_backgammon: true  # so it does not get the defaults in any_game.yaml
play: {opponent: mcts}
train:
  eval:
    opponents: [pubeval]
    players:
      pubeval: {name: pubeval}
      random: {name: random}
      mcts: {name: mcts, simulations: 1_000}
curves: {costs: {pubeval: 0.2}}
sizes: {long_budget: 150_000}  # in games. A longer run takes a lower learning rate
