"""`python -m fastes`."""

from fastes.cli import main

main(prog_name="fastes")
