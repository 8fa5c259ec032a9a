# SHIM
from fastes.methods.ets.fitted_ets import ets as ets
from fastes.methods.ets.fitted_ets import holt as holt
from fastes.methods.ets.fitted_ets import holt_winters as holt_winters
from fastes.methods.ets.fitted_ets import ses as ses
