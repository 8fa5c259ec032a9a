"""Messages spell an option for Python or for a command, and errors carry it."""

import pickle

import pytest

import fastes
from fastes.base.errors import OptionError, invalid, option, spelled_for_command

WORDS = {"gaps": "--gaps", "n_jobs": "--jobs", "level": "--level"}


@pytest.mark.parametrize(
    ("arguments", "python", "command"),
    [
        (["n_jobs"], "n_jobs", "--jobs"),
        (["gaps", ...], "gaps=", "--gaps"),
        (["gaps", "zero", "missing"], 'gaps="zero" or "missing"', "--gaps zero or missing"),
        (["level", None], "level=None", "--level none"),
        (["level", (80, 95)], "level=(80, 95)", "--level 80,95"),
        (["seed", 1], "seed=1", "seed=1"),
    ],
)
def test_an_option_is_spelled_for_its_reader(arguments, python, command):
    with spelled_for_command(WORDS):
        assert option(*arguments) == command
    assert option(*arguments) == python


def test_an_error_keeps_its_keyword_on_the_way_from_a_worker():
    with pytest.raises(OptionError) as caught, spelled_for_command(WORDS):
        raise invalid("n_jobs: level", "is wrong.")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (str(error), error.option, option("n_jobs")) == ("--jobs: level is wrong.", "n_jobs", "n_jobs")


@pytest.mark.parametrize(("name", "value"), [("gaps", "some"), ("level", 200), ("period", 0), ("n_jobs", 0)])
def test_a_verbs_error_carries_the_option_at_fault(name, value):
    with pytest.raises(OptionError, match=f"^{name} ") as caught:
        fastes.forecast([1.0, 2.0, 3.0], 1, **{name: value})
    assert caught.value.option == name
