module: rlgames.games.backgammon
like_backgammon: true  # so it does not get the defaults in any_game.yaml
networks: {best: best.safetensors, novice: novice.safetensors}
