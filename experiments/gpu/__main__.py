"""Training on a GPU: `python -m experiments.gpu [PART ...]`. All parts but `estimate` need a CUDA device."""

from experiments.gpu.card import champion, choice, level, speed
from experiments.gpu.estimate import estimate
from experiments.results_page import main

main(__file__, estimate, speed, choice, champion, level)
