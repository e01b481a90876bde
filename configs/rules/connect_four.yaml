module: rlgames.games.connect_four
