"""The Hydra configs, installed as `rlgames._configs`."""
