module: rlgames.games.backgammon
networks: {best: best.safetensors, novice: novice.safetensors}
