module: rlgames.games.backgammon.game
object: HYPERGAMMON
like_backgammon: true  # so it does not get the defaults in any_game.yaml
play: {opponent: mcts}
train:
  games: 300_000
  td: {games_per_round: 200}
  optim: {batch_size: 1024}
  eval:
    opponents: [pubeval]
    every: 25_000
    players:
      pubeval: {name: pubeval}
      random: {name: random}
      mcts: {name: mcts, simulations: 1_000}
