module: rlgames.games.connect_four
train:
  model: {encoding: stones}
