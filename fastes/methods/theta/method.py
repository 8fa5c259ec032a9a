# SHIM
from fastes.methods.theta_method import theta as theta
