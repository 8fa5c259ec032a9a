"""The command line: a thin layer over the API.

`commands`, `options` and `process` import no library but click, so that `--help` is quick. The other modules load when
a command runs; start reading them at `running`.
"""

from fastes.cli.commands import main as main
