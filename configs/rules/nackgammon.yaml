module: rlgames.games.backgammon.game
object: NACKGAMMON
like_backgammon: true
play: {opponent: mcts}
train:
  eval:
    opponents: [pubeval]
    players:
      pubeval: {name: pubeval}
      random: {name: random}
      mcts: {name: mcts, simulations: 1_000}
