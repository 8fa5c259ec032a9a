from .backtests import plot_backtest as plot_backtest
from .components import plot_components as plot_components
from .components import plot_residuals as plot_residuals
from .forecasts import plot_forecast as plot_forecast
from .searches import plot_search as plot_search
from .series import plot_seasonal as plot_seasonal
from .series import plot_series as plot_series
from .series import plot_subseries as plot_subseries
