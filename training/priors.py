"""Fit the prior standard deviations of the effects: python -m training.priors FOLDER [FOLDER ...]

The folders are those of `sources.py`, and a set with `cutoffs` is used only up to the first of them. Made-up demand
adds the rare shapes that real sets hide. Each deviation in turn is made larger or smaller while that lowers the
quantile loss of whole forecasts. A move must pay for its distance from a first guess, so one set cannot take it far.
"""

import argparse
import json
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import fastes
from fastes.effects.columns import PRIORS_FILE, prior_deviations

FIRST_GUESSES = {
    "level": 0.035, "of_pool": 2.0, "within_pool": 0.6, "loading": 0.3, "slope": 0.1, "flag": 0.2, "after": 0.02,
    "bend": 0.02, "category": 0.15, "event": 0.3, "event_edge": 0.05, "any_holiday": 0.15, "near_any_holiday": 0.03,
    "holiday": 0.07, "near_holiday": 0.03, "around_holiday": 0.02, "year": 0.05, "season": 0.025, "month": 0.02,
    "week": 0.015, "date": 0.015, "month_day": 0.015, "nth_weekday": 0.007, "local_hour": 0.5, "profile": 0.5,
    "pool_seen_once": 0.2, "date_seen_once": 0.1, "trust_once": 0.1,
}  # fmt: skip
NOT_FITTED = "event", "event_edge", "local_hour", "profile"  # No set has events, and the others need only be wide.
FACTORS = 2.0, 1.5  # Of a move, in each sweep.
PENALTY = 0.06  # On the squared logarithm of a deviation over its first guess, in units of one trial's log loss.
QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
STEPS = {"D": (365, 28), "W-MON": (52, 13), "MS": (12, 6)}  # Steps in a year, and a horizon; as the priors are ordered.
SERIES, ORIGINS = (64, 192, 384), 3  # By step.
MADE_UP_WEIGHT = 0.15
SHORT_HISTORY = 1.25  # Years. Each set is also tried with so little.
TOTAL_WEIGHT = 0.1  # Of the error of a set's total, beside the loss of its series.


class Trial(NamedTuple):
    past: pd.DataFrame
    actual: np.ndarray  # By series and step.
    scales: np.ndarray
    options: dict[str, Any]
    weight: float

    @classmethod
    def of(cls, table: pd.DataFrame, horizon: int, weight: float, **options: Any) -> "Trial":
        """The last dates of the table are to be forecast."""
        is_past = table["ds"] < np.sort(table["ds"].unique())[-horizon]
        past, coming = table[is_past], table[~is_past]
        scales = past.groupby("unique_id")["y"].diff().abs().groupby(past["unique_id"]).mean()
        counts = coming.groupby("unique_id").size()
        ids = scales.index[scales > 0].intersection(counts.index[counts == horizon])
        past, coming = (each[each["unique_id"].isin(ids)] for each in (past, coming))
        options |= {"future": coming.drop(columns="y")} if options.get("regressors") else {}
        return cls(past, coming["y"].to_numpy(float).reshape(-1, horizon), scales[ids].to_numpy(), options, weight)

    def log_loss(self) -> float:
        """A false season costs each series little, but adds up in their total."""
        table = fastes.forecast(
            self.past, self.actual.shape[1], level=None, quantiles=QUANTILES, n_jobs=1, **self.options
        ).table
        errors = self.actual[:, :, None] - table.filter(like="-q-").to_numpy().reshape(*self.actual.shape, -1)
        of_series = np.nanmean(np.maximum(QUANTILES * errors, (QUANTILES - 1) * errors) / self.scales[:, None, None])
        misses = np.nansum(self.actual - table["forecast"].to_numpy().reshape(self.actual.shape), axis=0)
        return float(np.log(of_series) + TOTAL_WEIGHT * np.log(np.mean(misses**2)) / 2)


def real_trials(folders: list[Path], scale: int, random: np.random.Generator) -> Iterator[Trial]:
    for folder in folders:
        for name, about in json.loads((folder / "index.json").read_text()).items():
            if not (about.get("regressors") or about.get("holidays") or about.get("pool")):
                continue
            table = pd.read_parquet(folder / about.get("file", f"{name}.parquet"))
            table = table[table["ds"] <= about["cutoffs"][0]] if "cutoffs" in about else table
            dates, horizon = pd.DatetimeIndex(table["ds"].unique()).sort_values(), about["horizon"]
            days = (dates[-1] - dates[-2]).days
            if days == 0 or (days > 3) + (days > 20) != scale:
                continue
            table = table.assign(unique_id=pd.factorize(table["unique_id"])[0]).sort_values(["unique_id", "ds"])
            options = {key: about[key] for key in ("regressors", "holidays", "pool") if about[key]}
            spacing = min(len(dates) // 10, round(110 / days))
            for origin, years in [*((origin, 4.4) for origin in range(ORIGINS)), (0.5, SHORT_HISTORY)]:
                end = len(dates) - int(origin * spacing)
                first = max(end - horizon - about.get("history", round(365 * years / days)), 0)
                rows = table[table["ds"].between(dates[first], dates[end - 1])]
                yield Trial.of(_some_pools(rows, about["pool"], SERIES[scale], random), horizon, 1.0, **options)


def _some_pools(table: pd.DataFrame, pool: Any, count: int, random: np.random.Generator) -> pd.DataFrame:
    """So many series, from few enough pools for those to keep their strength."""
    series = table.drop_duplicates("unique_id").sample(frac=1, random_state=random)
    if isinstance(pool, str):
        series = series.groupby(pool, observed=True).head(count // 3)
        series = series.iloc[np.argsort(pd.factorize(series[pool])[0], kind="stable")]
    return table[table["unique_id"].isin(series["unique_id"][:count])]


def made_up_trials(scale: int, random: np.random.Generator) -> Iterator[Trial]:
    """Series on their own: steady, with one shock a year ago, with a smooth season, and with a sharp one."""
    (step, (year, horizon)), count = list(STEPS.items())[scale], 32
    for years in (1.6, 2.4, 3.6) if year > 12 else (1.4, 1.8):
        dates = pd.date_range("2018-03-01", periods=int(years * year) + horizon, freq=step)
        days = pd.date_range(dates[0], dates[-1] + dates.freq, inclusive="left")
        ago = (days[-1] - days).days.to_numpy() - 365 - random.integers(365 * horizon // year, size=(count, 1))
        months = (days.month.to_numpy() - days[-1].month + random.integers(4, size=(count, 1))) % 12
        wave = np.sin(days.day_of_year.to_numpy() * 2 * np.pi / 365 + random.uniform(0, 7, (count, 1)))
        for daily in (
            np.where((ago >= 0) & (ago < 30), random.choice([0.05, 1, 1, 1, 4], (count, 1)), 1),
            np.exp(random.uniform(0.1, 0.8, (count, 1)) * wave),
            np.where(months < random.integers(1, 5, (count, 1)), 1, random.choice([0, 0.3, 0.6], (count, 1))),
        ):
            means = pd.DataFrame(daily.T).groupby(dates.searchsorted(days, "right")).mean().to_numpy().T
            y = random.poisson(200 * means * random.gamma(80, 1 / 80, means.shape))
            rows = {"unique_id": np.arange(count).repeat(len(dates)), "ds": np.tile(dates, count), "y": y.ravel()}
            yield Trial.of(pd.DataFrame(rows), horizon, MADE_UP_WEIGHT)


def fit_scale(trials: list[Trial], scale: int) -> None:
    """It changes the deviations in use."""
    deviations, weights = prior_deviations(), [trial.weight for trial in trials]

    def objective() -> float:
        distance = sum(np.log(deviations[name][scale] / guess) ** 2 for name, guess in FIRST_GUESSES.items())
        return float((np.dot([trial.log_loss() for trial in trials], weights) + PENALTY * distance) / sum(weights))

    best = objective()
    for factor in FACTORS:
        for name in [name for name in FIRST_GUESSES if name not in NOT_FITTED]:
            for move in factor, 1 / factor:
                start = kept = deviations[name][scale]
                while True:
                    deviations[name][scale] = float(f"{kept * move:.2g}")
                    if (loss := objective()) >= best:
                        break
                    best, kept = loss, deviations[name][scale]
                deviations[name][scale] = kept
                if kept != start:
                    print(f"{list(STEPS)[scale]} {name} {kept}: {best:.4f}", flush=True)
                    break


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    folders, deviations = parser.parse_args().folders, prior_deviations()
    deviations.update({name: [guess] * len(STEPS) for name, guess in FIRST_GUESSES.items()})
    warnings.simplefilter("ignore")
    for scale in reversed(range(len(STEPS))):
        random = np.random.default_rng(scale)
        fit_scale([*real_trials(folders, scale, random), *made_up_trials(scale, random)], scale)
        lines = ",\n".join(f'  "{name}": {json.dumps(values)}' for name, values in deviations.items())
        PRIORS_FILE.write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()
