"""The command line: a thin layer over the API.

`commands`, `options`, `values`, `process` and `wording` import no library but click, so that `--help` is quick. The
work is in `running`, `drivers`, `inputs` and `outputs`, which load when a command runs.
"""

from fastes.cli.commands import main as main
