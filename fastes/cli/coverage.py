"""What `fastes accuracy` says of its two files: what was scored, what they do not share, and what looks unfinished."""

import numpy as np
import pandas as pd

from fastes.api.scores.lineup import Actuals, Lineup, partners
from fastes.base.arrays import Mask
from fastes.base.display import counted
from fastes.cli.drivers import JOINT
from fastes.cli.inputs import Source
from fastes.cli.process import say
from fastes.files.cells import SHOWN, some

FILLED = 0.75  # A last period with less than this share of its forecast may not be over.
BROAD = 0.6  # The share of the volume that must lie in series that fall so short.


def mention_coverage(lineup: Lineup, actuals: Actuals, scored: Mask, forecast: str, source: Source) -> None:
    rows = actuals.rows
    assert rows is not None and actuals.places is not None
    in_scores, ticks = any_in_series(lineup, scored), lineup.times.utc
    places = np.flatnonzero(scored)
    first, last = lineup.times.text(places[[ticks[places].argmin(), ticks[places].argmax()]])
    span = f"for {first}" if first == last else f"from {first} to {last}"
    say(f"Scored {counted(len(places), 'forecast')} of {counted(in_scores.sum(), 'series')}, {span}.")
    is_due = ticks <= ticks[places].max()
    if later := int(np.sum(~is_due & in_scores[lineup.series])):
        say(f"Left out {counted(later, 'forecast')} for later dates, which have no actuals yet.")
    has_forecast = ~np.isnan(lineup.numbers("forecast"))
    advice = " If an absent row means zero, add --gaps zero." * (source.gaps is None)
    if holes := int(np.sum(is_due & ~scored & has_forecast & in_scores[lineup.series])):
        say(f"Left out {counted(holes, 'forecast')} for dates that a series lacks in {source.file}.{advice}")
    if lineup.ids is None or rows.ids is None:
        return

    own, was_forecast = partners(lineup.ids, rows.ids, "the actuals"), any_in_series(lineup, has_forecast)
    if (zero := in_scores & ~any_in_series(lineup, actuals.places >= 0)).any():
        say(f"Took the actuals of {_named(lineup.ids, zero)} as zero, as {source.file} has no rows for these dates.")
    if (unknown := was_forecast & ~in_scores & np.append(rows.failures.ok, True)[own]).any():
        say(f"Left out {_named(lineup.ids, unknown)} with no actuals for the dates forecast.{advice}")
    if (new := ~np.isin(np.arange(len(rows.ids)), own[was_forecast])).any():
        say(f"Left out {_named(rows.ids, new)} with no forecast in {forecast}.")


def mention_part_filled(lineup: Lineup, actuals: Actuals, scored: Mask, path: str) -> None:
    """It is scored all the same, as sales may really have fallen."""
    rows, forecasts = actuals.rows, lineup.numbers("forecast")
    assert rows is not None
    last = scored & (lineup.times.utc == rows.times.as_type(lineup.times.type).utc.max())
    earlier, due, found = scored & ~last, forecasts[last], actuals.values[last]
    if not last.any() or due.min() < 0 or due.sum() == 0:
        return
    usual = min(actuals.values[earlier].sum() / total, 1) if (total := forecasts[earlier].sum()) > 0 else 1
    is_broad = due[found < FILLED * usual * due].sum() > BROAD * due.sum()
    if not is_broad or found.sum() >= FILLED * usual * due.sum():
        return
    (date,) = lineup.times.text(np.flatnonzero(last)[:1])
    say(
        f"The actuals for {date} are only {found.sum() / due.sum():.0%} of the forecast. If {path} was exported "
        "before that period was over, remove it there, as it counts in the scores."
    )
    if volume := np.abs(actuals.values[earlier]).sum():
        errors = np.abs(forecasts - actuals.values)[earlier].sum()
        say(f"Without it, WAPE is {100 * errors / volume:.1f}%.")


def _named(ids: pd.DataFrame, chosen: Mask) -> str:
    return f"{counted(chosen.sum(), 'series')} ({some_ids(ids[chosen])})"


def some_ids(ids: pd.DataFrame) -> str:
    return some(map(JOINT.join, ids.head(SHOWN).to_numpy(str))) + ", ..." * (len(ids) > SHOWN)


def any_in_series(lineup: Lineup, flags: Mask) -> Mask:
    return np.bincount(lineup.series, flags) > 0
