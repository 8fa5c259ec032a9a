"""Run a command in this process."""

import shlex

from click.testing import CliRunner

from fastes.cli import main


def run(line, status=0, **settings):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False, **settings)
    assert result.exit_code == status, result.output
    return result
