module: rlgames.games.backgammon
