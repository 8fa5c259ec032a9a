# SHIM
from fastes.cli.inputs import JOINT as JOINT
