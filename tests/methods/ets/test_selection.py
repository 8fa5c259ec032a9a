"""The race among models chooses as well as fitting each of them alone."""

import numpy as np
from models import named
from numpy.testing import assert_allclose
from samples import table, wavy

import fastes


def varied(count):
    """Series with and without a season, a wandering level and a turning trend."""
    random = np.random.default_rng(0)
    for seed in range(count):
        length, (season, level, trend) = random.integers(30, 90), random.integers(2, size=3)
        noise, steps, turns = random.normal(size=(3, length))
        wandering = 2 * level * steps.cumsum() + 0.1 * trend * turns.cumsum().cumsum()
        yield 200 + season * wavy(length, seed=seed) + wandering + noise


def raced_and_alone(data):
    """Every candidate, with the AICc that it has when it is named."""
    raced = fastes.ets(data, period=4).candidates.set_index(["model", "unique_id"]).sort_index()
    for name in raced.index.levels[0]:
        raced.loc[name, "alone"] = fastes.ets(data, **named(*name[4:-1].split(",")), period=4).summary.aicc.to_numpy()
    return raced


def test_the_race_finds_the_best_of_the_models_fitted_alone():
    raced = raced_and_alone(table(list(varied(40))))
    best = raced[~raced.runaway].groupby("unique_id")[["aicc", "alone"]].min()
    assert_allclose(best.aicc, best.alone, atol=0.01)


def test_a_model_that_trails_after_its_own_start_finds_its_minimum_from_the_leader_s():
    y = [50, 95, 83, 213, 371, 431, 635, 801, 971, 644, 812, 1232, 866, 1743, 1514, 1239]
    raced, alone = fastes.ets(y).summary, fastes.ets(y, "mul", "add", None, damped=False).summary
    assert raced.model[0] == "ETS(M,A,N)"
    assert raced.aicc[0] < alone.aicc[0] + 0.01


def test_a_series_races_alike_in_any_company():
    series = list(varied(6))
    together = fastes.ets(table(series), period=4).candidates
    assert list(together.aicc) == [aicc for y in series for aicc in fastes.ets(y, period=4).candidates.aicc]
