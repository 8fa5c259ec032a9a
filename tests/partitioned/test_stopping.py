"""A command on a folder as a process: its progress bar, and what a stopped run leaves."""

import os
import pty
import signal
import subprocess
import sys
import termios
from pathlib import Path

import pandas as pd
import pytest
from parts import by_series, stores

# The last part saves nothing until the test lets it, so a signal always finds the run half done.
HELD = """
import signal, sys, time
from fastes.cli import main
from fastes.partitioned import pieces, saving

def write(self, number, tables, write=saving.Saver._write, turns=iter(range(3))):
    if (turn := next(turns)) == 0:
        time.sleep(1.1)  # The bar shows after a second.
    if turn == 2:
        print(flush=True)
        sys.stdin.readline()
    return write(self, number, tables)

signal.signal(signal.SIGINT, signal.default_int_handler)
pieces.PART_ROWS, saving.Saver._write = 100, write
main("forecast sales --horizon 7 -o out/ --summary summary/ --jobs 1".split())
"""


@pytest.fixture(autouse=True)
def sales(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("sales")
    for number, part in enumerate(by_series(stores(6))):
        part.to_parquet(f"sales/{number}.parquet")


def held(**streams):
    process = subprocess.Popen([sys.executable, "-c", HELD], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **streams)
    assert process.stdout.readline() == b"\n"
    return process


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_no_output(number):
    before = contents("sales")
    with held(stderr=subprocess.PIPE) as process:
        process.send_signal(number)
        assert process.wait() == -number
        assert b"Traceback" not in process.stderr.read()
    left = [name for name in os.listdir() if name != "sales"]
    assert [name[:19] for name in left] == [".fastes-unfinished-"] * 2 * (number == signal.SIGKILL)
    assert contents("sales") == before


def test_a_folder_that_appears_meanwhile_is_kept():
    with held(stderr=subprocess.PIPE) as process:
        os.mkdir("out")
        Path("out/mine.txt").write_text("mine")
        assert b"out/ cannot be written" in process.communicate(b"\n")[1]
    assert (process.returncode, os.listdir("out")) == (1, ["mine.txt"])
    assert sorted(os.listdir()) == ["out", "sales"]


def test_a_terminal_sees_the_parts_counted():
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    with held(stderr=theirs) as process:
        process.communicate(b"\n")
    shown = os.read(ours, 1 << 16)
    os.close(ours), os.close(theirs)
    assert b"Forecasting" in shown
    assert b"/7 parts" in shown
    assert len(pd.read_parquet("out")) == 6 * 7
