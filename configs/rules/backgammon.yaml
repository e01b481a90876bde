module: rlgames.games.backgammon
like_backgammon: true
networks:
  best: best.safetensors
  novice: novice.safetensors
  best_cube: best_cube.safetensors
  best_formula: best.safetensors
  best_1: best_1.safetensors
  best_1_cube: best_1_cube.safetensors
  best_1_formula: best_1.safetensors
  best_2: best.safetensors
  best_2_cube: best_cube.safetensors
  best_2_formula: best.safetensors
for_money: {best: best_cube, best_1: best_1_cube, best_2: best_2_cube}  # what a name stands for in money play
starts: {rare: rare_starts.txt}  # for td.starts=shipped:NAME
positions: {benchmark: benchmark.jsonl.gz}  # graded, for positions=shipped:NAME
earlier:  # the networks that a name once stood for. Resumed folders keep them
  best: [best_1]
  best_cube: [best_1_cube]
  best_formula: [best_1_formula]
curves:  # `eval` keys for the default opponents, while those keep their settings. experiments/training measures them
  judge: best_1  # as good at this as best_2, in less time
  luck: [mcts]
  costs: {pubeval: 0.22, mcts: 9}  # in a short run
  stride: {mcts: 2}
  max_games: {mcts: 120}
sizes: {long_budget: 150_000}  # in games. A longer run takes a lower learning rate
