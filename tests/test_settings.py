"""What all settings share: conversion, refusals, roles, and copies by `replace`."""

import pickle
from dataclasses import asdict, fields, replace
from pathlib import Path

import pytest
from omegaconf import OmegaConf

from rlgames import api
from rlgames.errors import InputError
from rlgames.players import Mcts, Network
from rlgames.settings import Role

Train, Evaluate, Compare = api.TrainSettings, api.EvaluateSettings, api.CompareSettings


def test_values_get_their_fields_types():
    settings = Train(games=1e5, out=Path("a"), model={"hidden": 80})
    assert (settings.to_dict()["games"], settings.out, settings.model.hidden) == (100_000, "a", (80,))
    with pytest.raises(InputError, match="lam: must be from 0 to 1"):
        api.TdSettings(lam=2)


@pytest.mark.parametrize(
    ("schema", "words", "cause"),
    [
        (Train, "gmaes=5", "gmaes: there is no such key. Did you mean games?"),
        (Train, "td.lambda=0.5", "td.lambda: there is no such key. Did you mean lam?"),
        (Train, "td.lam=1.5", "td.lam: must be from 0 to 1, not 1.5"),
        (Train, "td.lam=.nan", "td.lam: must be a finite number"),
        (Train, "td=3", "td: must be a group of keys"),
        (Train, "games=0", "games: must be from 1"),
        (Train, "games=1.5", "games: must be a whole number"),
        (Train, "games=true", "games: must be a whole number"),
        (Train, "games=10 minutes=1", "not both"),
        (Train, "seed=null", "seed: must be a whole number"),
        (Train, "model.hidden=[]", "model.hidden: needs from 1"),
        (Train, "model.hidden=[1000000]", "model.hidden: must be from 1 to 8,192"),
        (Train, "game=tic_tac_toe model.body=resnet model.hidden=[128,64,64]", "model.hidden: resnet needs equally"),
        (Train, "model.body=mine.py", "FILE.py:NAME"),
        (Train, "model.body=mine.py:Body model.hidden=80", "model.hidden: is for the built-in bodies"),
        (Train, "model.options.width=3", "model.options: are for a body of your own"),
        (Train, "optim.name=adma", "Did you mean adam?"),
        (Train, "optim.lr=-1", "optim.lr: must be from"),
        (Train, "optim.name=torch.optim.Adam optim.betas=[0.5,0.5]", "optim.options.betas"),
        (Train, "eval.opponents=[pubevl]", "eval.opponents: 'pubevl' is not under eval.players. Did you mean pubeval?"),
        (Train, "eval.players.mine.plies=1", "eval.players.mine.name: there is no player"),
        (Train, "eval.players.mine.name=randon", "eval.players.mine.name: there is no player"),
        (Train, "experiment=novise", "Did you mean novice?"),
        (Evaluate, "games=101", "games: must be even"),
        (Evaluate, "game=chess", "there is no game 'chess'"),
        (Evaluate, "threads=0", "threads: must be from 1"),
        (Evaluate, "player.name=lookahead player.plies=9", "player.plies: must be from 0 to 4"),
        (Evaluate, "player.name=mcts player.checkpoint=best player.playout=random", "only one of the two"),
        (Compare, "plies=[]", "nothing to compare"),
        (Compare, "candidates=[]", "candidates: needs"),
        (Compare, "plies=[1] players.a.name=random", "not both"),
        (Compare, "players.a.name=random players.a.plies=1", "players.a.plies: there is no such key"),
        (api.AnalyzeSettings, "dice=71", "dice: must be two numbers"),
    ],
)
def test_a_mistake_is_refused_with_its_key_and_cause(schema, words, cause):
    with pytest.raises(InputError) as refusal:
        schema.from_dict(OmegaConf.to_container(OmegaConf.from_dotlist(words.split())))
    assert cause in str(refusal.value)


def test_replace_tells_a_change_from_a_copy_also_where_the_two_are_equal():
    td = replace(api.TdSettings(epsilon=0.1), lam=0.7, random_turns=0, luck=False)
    assert td.given == {"epsilon": 0.1, "lam": 0.7, "random_turns": 0, "luck": False}
    assert api.ModelSettings("bits").given == {"encoding": "bits"}


def test_replace_fills_anew_what_was_left_out():
    assert (Mcts().simulations, replace(Mcts(), seconds=1).simulations) == (10_000, None)
    assert replace(Network(), checkpoint="best") == Network()


def test_settings_survive_pickling_and_have_no_other_fields_than_their_keys():
    settings = Train(td=api.TdSettings(lam=0.5))
    assert replace(pickle.loads(pickle.dumps(settings)), game="tic_tac_toe") == replace(settings, game="tic_tac_toe")
    assert [each.name for each in fields(api.TdSettings)] == list(asdict(settings.td)) == list(settings.td.to_dict())


def test_a_list_that_is_changed_later_changes_no_settings():
    hidden = [8]
    settings = Train(model={"hidden": hidden})
    hidden.append(4)
    assert replace(settings, seed=1).model.hidden == (8,)


@pytest.mark.parametrize(
    ("key", "role"),
    [
        ("td.starts", Role.LEARNING | Role.PATH),
        ("model.body", Role.LEARNING | Role.KEPT | Role.CODE),
        ("model.options.body", Role.LEARNING | Role.KEPT),
        ("eval.players.any.checkpoint", Role.PATH),
        ("eval.players.any.name", Role.CODE),
        ("eval.players.any.options.checkpoint", Role.NONE),
        ("td.opponent.program", Role.LEARNING | Role.CODE | Role.TEXT),
        ("threads", Role.MACHINE),
        ("nothing", Role.NONE),
    ],
)
def test_a_key_has_its_own_role_and_its_groups(key, role):
    assert Train.role(key) == role
