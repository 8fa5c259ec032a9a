"""Run the examples of the manual. As a script, put what they print and draw into the pages: `scripts/docs --refresh`.

A page runs from top to bottom, in a copy of docs/samples.

    ```python     is run. What it prints and warns of is quoted in a ```text block right below it.
    ```console    has commands after `$`, each followed by its output, or by `...` and its last lines.
    ```py, ```sh  are illustrations, and are not run.

A picture images/NAME is the file NAME that the page saves, or one of the SCREENSHOTS.
"""

import io
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import warnings
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import matplotlib.pyplot as plt
import pandas as pd
from report.page.browsing import headless_browser

from fastes.cli import main

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
WIDTH = 110
DISPLAY = "display.precision", 2, "display.width", WIDTH, "display.max_columns", 20, "display.max_colwidth", WIDTH
SCREENSHOTS = {  # The report that a page saves, the address of a view in it, and the height to show.
    "overview.png": ("drinks.html", "#unique_id=coffee", 820),
    "report.png": ("drinks.html", "#Product=coffee", 1200),
    "plan.png": ("plan-10.html", "", 1100),
}
EXAMPLE = re.compile(r"^```(python|console)\n(.*?)^```\n(?:\n```text\n.*?^```\n)?", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


class Terminal(io.StringIO):
    """Standard output on which a command shows a table to read, and not CSV."""

    def isatty(self):
        return True


class Messages(io.TextIOBase):
    """Standard error, in order with standard output. It is no terminal, so it gets no progress bars."""

    def write(self, text):
        return sys.stdout.write(text)


def run_page(page, folder):
    """The page's text with today's outputs, and the names that its code defines. Its files are left in `folder`."""
    text, names = page.read_text(encoding="utf-8"), {}

    def rerun(example):
        language, code = example.groups()
        if language == "console":
            return f"```console\n{COMMAND.sub(rerun_command, code)}```\n"
        above = "\n" * text.count("\n", 0, example.start(2))  # So that a traceback gives the page's own line.
        output = output_of(exec, compile(above + code, page, "exec"), names)
        return f"```python\n{code}```\n" + (f"\n```text\n{output}```\n" if output else "")

    plt.switch_backend("agg")
    shutil.copytree(DOCS / "samples", folder, dirs_exist_ok=True)
    with chdir(folder), pd.option_context(*DISPLAY), patch.dict("os.environ", COLUMNS=str(WIDTH)):
        fresh = EXAMPLE.sub(rerun, text)
    plt.close("all")
    return fresh, names


def rerun_command(found):
    line, quoted = found.groups()
    output = output_of(run_command, shlex.split(line.replace("\\\n", "")))
    if quoted.startswith("...\n"):
        output = "".join(["...\n", *output.splitlines(keepends=True)[1 - quoted.count("\n") :]])
    return f"$ {line}\n{output}"


def run_command(words):
    if words[0] != "fastes":
        print(subprocess.run(words, check=True, capture_output=True, text=True).stdout, end="")
    elif status := main(words[1:], "fastes", standalone_mode=False):
        raise RuntimeError(f"{shlex.join(words)} ended with status {status}.")


def output_of(function, *arguments):
    """What a call prints and warns of, with no space at the ends of lines."""
    with redirect_stdout(Terminal()) as output, redirect_stderr(Messages()), warnings.catch_warnings():
        for category in DeprecationWarning, PendingDeprecationWarning:  # As outside a test.
            warnings.simplefilter("ignore", category)
        warnings.showwarning = lambda message, category, *_: print(f"{category.__name__}: {message}")
        function(*arguments)
    return "".join(f"{line.rstrip()}\n" for line in output.getvalue().splitlines())


def pictures_in(page):
    """Each picture's name, and the file that the page must save for it."""
    names = re.findall(r"!\[[^]]*]\((?:docs/)?images/([^)]+)\)", page.read_text(encoding="utf-8"))
    return {name: SCREENSHOTS[name][0] if name in SCREENSHOTS else name for name in names}


def refresh(page, folder):
    page.write_text(run_page(page, folder)[0], encoding="utf-8")
    for name, source in pictures_in(page).items():
        if name in SCREENSHOTS:
            _, address, height = SCREENSHOTS[name]
            with headless_browser("chromium") as browser:
                tab = browser.new_page(viewport={"width": 1200, "height": height})
                tab.goto((folder / source).as_uri() + address)
                tab.screenshot(path=DOCS / "images" / name)
        else:
            shutil.copy(folder / source, DOCS / "images")


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        with tempfile.TemporaryDirectory() as folder:
            refresh(page, Path(folder))
