from .forecaster import Forecaster as Forecaster
