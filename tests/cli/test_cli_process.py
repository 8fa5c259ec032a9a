"""The command as a process: its start, its streams and its signals."""

import os
import signal
import subprocess
import sys
from subprocess import PIPE

import pytest

COMMAND = [sys.executable, "-m", "fastes"]
FORECAST = [*COMMAND, "forecast", "sales.csv", "--method", "naive", "--horizon"]


@pytest.fixture(autouse=True)
def sales(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "sales.csv").write_text("Store,t,y\nŁódź,1,1\nŁódź,2,2\nŁódź,3,3\n", encoding="utf-8")
    return path


def test_help_loads_no_heavy_library():
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "search", "--help"], capture_output=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert b"Examples" in done.stdout
    assert "click" in loaded
    assert not loaded & {"numpy", "pandas", "numba"}


def test_a_command_on_a_file_loads_no_dask():
    done = subprocess.run([sys.executable, "-X", "importtime", *FORECAST[1:], "1"], capture_output=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "pandas" in loaded
    assert not loaded & {"dask", "distributed", "matplotlib", "fastes.partitioned"}


def test_a_pipe_gets_utf8_and_may_close_early():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    with subprocess.Popen([*FORECAST, "50000"], stdout=PIPE, stderr=PIPE, env=environment) as process:
        process.stdout.readline()
        assert process.stdout.readline().decode().startswith("Łódź,4,3.0")
        process.stdout.close()
        took = b"Took 'Store' as the id, 't' as the time and 'y' as the value."
        assert (process.stderr.read(), process.wait()) == (b"Read 3 rows of 1 series, from 1 to 3. " + took + b"\n", 0)


def test_the_file_behind_standard_input_is_not_overwritten(sales):
    with sales.open() as stream:
        line = [*COMMAND, "forecast", "-", "--horizon", "1", "-o", "sales.csv"]
        done = subprocess.run(line, stdin=stream, capture_output=True)
    assert done.returncode == 1
    assert b"would be overwritten" in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("is_writing", [False, True])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_the_old_output(tmp_path, is_writing, stop):
    (old := tmp_path / "out.xlsx").write_text("old")
    with subprocess.Popen(
        [*FORECAST, "100000", "-o", old], stderr=PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        process.stderr.readline()
        while is_writing and process.poll() is None and not any(tmp_path.glob(".fastes-*")):
            pass
        process.send_signal(stop)
        assert process.stderr.read() == b""
        assert process.wait() in (-stop, 128 + stop)
    assert (sorted(os.listdir()), old.read_text()) == (["out.xlsx", "sales.csv"], "old")
