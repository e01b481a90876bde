module: rlgames.games.tic_tac_toe
train:
  games: 100_000
  checkpoint_every: 50_000
  model: {encoding: stones, hidden: [128, 64]}
  td: {epsilon: 0.5, games_per_round: 500}
  optim: {batch_size: 512}
  eval: {every: 10_000}
