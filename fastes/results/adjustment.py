"""What a search or a fitted model takes out of its data first, and puts back into all that it predicts."""

from dataclasses import dataclass

from fastes.base.arguments import Table
from fastes.base.arrays import Floats, Ints
from fastes.data.panel import Panel
from fastes.results.method import Fitted


@dataclass(frozen=True, eq=False)
class Adjustment:
    """This one takes out nothing. Its subclass `EffectsRemoved` takes out effects."""

    panel: Panel  # The data as it was given.
    adjusted: Panel  # The same steps and failures, with the values that a model runs on.

    @property
    def is_empty(self) -> bool:
        return self.adjusted is self.panel

    def carried_to(self, panel: Panel, sources: Ints) -> "Adjustment":
        """For a later panel, whose series `i` keeps what was learned of series `sources[i]`, unless that is -1."""
        return Adjustment(panel, panel)

    def ahead(self, horizon: int, future: Table | None) -> "Adjustment":
        """For one forecast: it has the `future`, if one is given, and failures of its own."""
        if future is not None:
            raise ValueError("future holds the coming values of regressors. Name them with regressors=.")
        return Adjustment(panel := self.panel.fork(), panel)

    def around(self, inner: Fitted, horizon: int) -> Fitted:
        """A model of the data, from one of the adjusted values."""
        return inner

    def restored(self, values: Floats) -> Floats:
        """Predictions of the adjusted history, as predictions of the data. It may overwrite them."""
        return values

    def restored_paths(self, inner: Fitted, series: Ints, paths: Floats) -> Floats:
        """The same for the futures that `inner` gave, by these series, path and step."""
        return paths
