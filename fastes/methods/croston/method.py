# SHIM
from fastes.methods.croston_methods import croston as croston
from fastes.methods.croston_methods import sba as sba
from fastes.methods.croston_methods import tsb as tsb
