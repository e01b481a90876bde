module: rlgames.games.tic_tac_toe
