# SHIM
from fastes.methods.baseline_methods import drift as drift
from fastes.methods.baseline_methods import mean as mean
from fastes.methods.baseline_methods import moving_average as moving_average
from fastes.methods.baseline_methods import naive as naive
from fastes.methods.baseline_methods import seasonal_naive as seasonal_naive
