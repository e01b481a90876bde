module: rlgames.games.connect_four
networks: {best: connect_four.safetensors}
train:
  games: 1_300_000
  checkpoint_every: 250_000
  log_every: 10_000
  model: {encoding: threats, hidden: [256, 128, 64], activation: squared_relu}
  td: {epsilon: 0.03, temperature: 0.05, random_turns: 12, lam: 0.8, final_fraction: 0.5, games_per_round: 500}
  optim: {name: soap, lr: 0.004, batch_size: 2048}
  eval:
    every: 50_000
    players:
      mcts: {name: mcts, simulations: 1_000}
alphazero:
  games: 200_000
  td: {random_turns: 8}
  alphazero: {root: gumbel, simulations: 8, reuse: 1}
ppo:
  td: {games_per_round: 500}
  ppo: {lam: 0.9}
  optim: {batch_size: 2048}
curves: {costs: {mcts: 12}}
sizes: {full_budget: 100_000}
