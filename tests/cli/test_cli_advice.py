"""A message's advice, followed, works; and a write that fails gives one message and leaves nothing behind."""

import csv
import errno
import io
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from fastes.cli import main, outputs
from fastes.files.atomic import atomic_file
from fastes.files.writing import SUFFIXES, write

FORECAST = ["forecast", "a.csv", "--method", "naive", "--level", "none", "--horizon"]
SALES = "Date,v\n2024-01,1\n2024-02,2\n2024-03,3\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text(SALES)


def run(*options):
    return CliRunner().invoke(main, [*FORECAST, "1", *options], catch_exceptions=False)


@pytest.mark.parametrize(
    ("text", "advice", "options", "last"),
    [
        ("Month,v\n9-Nov,1\n9-Dec,2\n10-Jan,3\n", "--date-order ymd", "", "2010-02-01,3.0"),
        ("Month,v\nJan 05,1\nJan 06,2\nJan 07,3\nJan 08,4\n", "--date-order mdy", "", "2009-01-01,4.0"),
        ("Date,v\n01/01/2024,1\n01/02/2024,2\n01/03/2024,3\n", "--date-order dmy", "", "2024-04-01,3.0"),
        ("t;v\n1;1.234\n2;2.345\n", "--decimal ,", "", "3,2345.0"),
        ("t,Stück\n1,5\n2,6\n", "--encoding", "cp1252", "3,6.0"),
        ("Due,Paid,v\n2024-01,2024-02,5\n2024-02,2024-03,6\n", "--time", "Paid", "2024-04-01,6.0"),
        ("id,t,a,b\np,1,5,6\np,2,7,8\n", "--target", "b", "p,3,8.0"),
        ("t,Filiale,v\n1,2,5\n1,3.1,6\n2,2,7\n2,3.1,8\n", "--id", "Filiale", "3.1,3,8.0"),
        ("Item,early,late\na,5,6\nb,7,8\n", "--period-cols", "early:late", "b,3,8.0"),
        ("Item,2020,2021,2022,2023,2024\na,1,2,3,4,5\nb,1,2,,4,\n", "--gaps zero", "", "b,2025-01-01,0.0"),
        ("Date,v\n2024-01-01,1\n2024-01-01,2\n2024-02-29,4\n", "--aggregate", "month", "2024-03-01,4.0"),
    ],
)
def test_an_option_that_a_message_names_settles_it(text, advice, options, last):
    Path("a.csv").write_bytes(text.encode("cp1252"))
    refused, followed = run(), run(*advice.split(), *options.split())
    assert refused.exit_code != 0
    assert advice in refused.stderr
    assert (followed.exit_code, followed.stdout.splitlines()[-1]) == (0, last)


def test_auto_in_a_list_is_refused_in_the_commands_words():
    result = CliRunner().invoke(main, ["search", "a.csv", "--horizon", "1", "--trend", "auto,mul"])
    assert (result.exit_code, "'--trend': auto cannot be part of a list" in result.stderr) == (2, True)


@pytest.mark.parametrize("name", ["a\r=1+1", "a\n=1+1", "a\r\n@b", "a;=1+1", "a\t+1"])
@pytest.mark.parametrize("output", ["-", "out.csv"])
def test_no_part_of_an_id_escapes_as_a_formula(name, output):
    pd.DataFrame({"id": [name, name, "b", "b"], "t": [1, 2, 1, 2], "y": 5}).to_csv("a.csv", index=False, quoting=1)
    result = run("-o", output)
    text = (result.stdout_bytes if output == "-" else Path(output).read_bytes()).decode()
    assert [row[0] for row in csv.reader(io.StringIO(text, newline=""))] == ["id", name, "b"]
    assert f'"{name}"' in text


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
@pytest.mark.parametrize("suffix", [*SUFFIXES, ".png"])
def test_a_full_disk_gives_one_message_and_no_litter(tmp_path, suffix):
    (scratch := tmp_path / "scratch").mkdir()
    (old := Path(f"out{suffix}")).write_text("old")
    script = (
        "import resource; from fastes.cli import main, outputs; import matplotlib.figure\n"
        "def limited(save):\n"
        "    def call(*arguments):\n"
        "        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))\n"
        "        save(*arguments)\n"
        "    return call\n"
        "outputs.write, outputs.save_picture = limited(outputs.write), limited(outputs.save_picture)\n"
        "main()"
    )
    line = [sys.executable, "-c", script, *FORECAST, "2000", "--plot" if suffix == ".png" else "-o", old]
    done = subprocess.run(line, capture_output=True, text=True, env=os.environ | {"TMPDIR": str(scratch)})
    message = f"Error: {old} cannot be written: File too large. Free some space, or write to another disk."
    assert (done.returncode, done.stderr.splitlines()[1:]) == (1, [message])
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.csv", old.name, "scratch"]
    assert old.read_text() == "old"


def test_a_read_only_file_is_not_replaced(monkeypatch):
    Path("out.csv").write_text("old")
    monkeypatch.setattr(os, "access", lambda path, _: Path(path).name != "out.csv")
    assert run("-o", "out.csv").stderr == "Error: out.csv is read-only. Choose another name.\n"
    with pytest.raises(ValueError, match="Permission denied"):
        write(pd.DataFrame({"y": [1]}), "out.csv")
    assert Path("out.csv").read_text() == "old"


def test_a_file_that_another_program_holds_open(monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EACCES, "Access is denied")

    monkeypatch.setattr(Path, "replace", refuse)
    result = run("-o", "out.xlsx")
    assert (result.exit_code, os.listdir()) == (1, ["a.csv"])
    assert "no other program has it open" in result.stderr.splitlines()[1]


def test_text_too_long_for_a_cell_is_not_cut():
    with pytest.raises(ValueError, match=r"Row 2 .* 32,767"):
        write(pd.DataFrame({"id": ["x" * 40_000]}), "out.xlsx")
    assert os.listdir() == ["a.csv"]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_draft_lies_beside_its_destination_and_has_its_permissions(tmp_path):
    with atomic_file("new.csv") as draft:
        assert draft.parent == tmp_path.resolve()
    assert Path("new.csv").stat().st_mode == Path("a.csv").stat().st_mode
    Path("new.csv").chmod(0o640)
    with atomic_file("new.csv") as draft:
        assert draft.stat().st_mode & 0o077 == 0
    assert Path("new.csv").stat().st_mode & 0o777 == 0o640


def test_a_gzip_file_holds_its_own_name():
    write(pd.DataFrame({"y": [1]}), "out.csv.gz")
    assert Path("out.csv.gz").read_bytes()[10:18] == b"out.csv\0"


@pytest.mark.parametrize("platform", ["win32", "linux"])
def test_a_closed_pipe_raises_einval_on_windows(monkeypatch, platform):
    def refuse(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    with open("stdout", "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        patch.setattr(sys, "platform", platform)
        patch.setattr(outputs, "write", refuse)
        try:
            outputs.save(pd.DataFrame(), "-")
        except ValueError as error:
            assert (platform, str(error)) == ("linux", "The output cannot be written: Invalid argument.")
        else:
            assert platform == "win32"


def test_files_are_told_apart_where_every_inode_is_zero(monkeypatch):
    def stat(*arguments, real=os.stat, **options):
        mode, _, *rest = real(*arguments, **options)
        return os.stat_result((mode, 0, *rest))

    Path("out.csv").write_text("old")
    monkeypatch.setattr(os, "stat", stat)
    outputs.check(["a.csv"], ["out.csv"], None)
    with pytest.raises(ValueError, match="would be overwritten"):
        outputs.check(["a.csv"], ["./a.csv"], None)
