"""The reference is the docstrings and `--help`: they cover every public name and option, and their examples run."""

import doctest
import inspect
import re
import shlex
from typing import Unpack, get_args, get_origin

import griffe
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import fastes
from fastes.cli import main

# These serve the package's own plots and reports.
INTERNAL_MEMBERS = {"panel", "windows", "distinct_periods"}


def sections_of(thing, *kinds):
    sections = griffe.Docstring(thing.__doc__ or "").parse("numpy", warnings=False)
    return [entry for section in sections if section.kind.value in kinds for entry in section.value]


def public_names():
    names = {name: getattr(fastes, name) for name in fastes.__all__ if not inspect.ismodule(getattr(fastes, name))}
    for result in fastes.Forecast, fastes.Fit, fastes.Search:
        skipped = INTERNAL_MEMBERS | {entry.name for entry in sections_of(result, "attributes")}
        members = [name for name in dir(result) if not name.startswith("_") and name not in skipped]
        names |= {f"{result.__name__}.{name}": getattr(result, name) for name in members}
    for name, function in inspect.getmembers(fastes.datasets, inspect.isfunction):
        if function.__module__ == "fastes.datasets" and not name.startswith("_"):
            names[f"datasets.{name}"] = function
    return names | {"sktime.Forecaster": fastes.sktime.Forecaster}


PUBLIC = public_names()
FUNCTIONS = [name for name, thing in PUBLIC.items() if inspect.isfunction(thing)]
PASS_OPTIONS_TO = {
    "Forecast.plot": fastes.plot_forecast,
    "Fit.plot": fastes.plot_components,
    "Search.plot": fastes.plot_search,
    "holt_winters": fastes.forecast,
}


def parameters_of(thing):
    """The names that it takes, and whether it takes further ones that it does not declare."""
    if thing is fastes.Specification:
        return set(thing.option_names()), False
    names, is_open = set(), False
    for name, parameter in inspect.signature(thing).parameters.items():
        if get_origin(parameter.annotation) is Unpack:
            names |= get_args(parameter.annotation)[0].__optional_keys__
        elif parameter.kind == parameter.VAR_KEYWORD:
            is_open = True
        elif name != "self":
            names.add(name)
    return names, is_open


@pytest.mark.parametrize("name", [*FUNCTIONS, "Specification", "sktime.Forecaster"])
def test_the_parameters_that_are_described_are_those_that_it_takes(name):
    entries = {entry.name: entry.description for entry in sections_of(PUBLIC[name], "parameters", "other parameters")}
    assert all(entries.values())
    taken, is_open = parameters_of(PUBLIC[name])
    assert "**options" in entries or not is_open
    pointed_to = re.findall(r"`(\w+)`", entries.pop("**options", "").partition(":")[2])  # As in `forecast`: `gaps`.
    described = {*entries, *pointed_to}
    passed_on = parameters_of(PASS_OPTIONS_TO[name])[0] | {"transform"} if name in PASS_OPTIONS_TO else set()
    assert taken <= described <= taken | passed_on


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_says_what_it_returns(name):
    returns_something = inspect.signature(PUBLIC[name]).return_annotation is not None
    assert bool(sections_of(PUBLIC[name], "returns")) == returns_something


@pytest.mark.parametrize("name", PUBLIC)
def test_it_has_a_summary_and_an_example_that_runs(name, tmp_path, monkeypatch):
    text = PUBLIC[name].__doc__
    assert text.partition("\n")[0].endswith(".") and sections_of(PUBLIC[name], "examples")
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    examples = doctest.DocTestParser().get_doctest(text, {"fastes": fastes, "np": np, "pd": pd}, name, None, 0)
    with pd.option_context("display.width", 120, "display.max_columns", 20):
        failed, tried = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    plt.close("all")
    assert tried and not failed


@pytest.mark.parametrize("name", main.commands)
def test_a_command_s_help_has_every_option_the_exit_statuses_and_valid_examples(name):
    command, text = main.commands[name], CliRunner().invoke(main, [name, "--help"]).stdout
    options = [each for each in command.params if each.param_type_name == "option"]
    assert [each.name for each in options if not each.help or max(each.opts, key=len) not in text] == []
    assert "Exit status:" in text
    examples = [shlex.split(line) for line in re.findall(r"^ +fastes (.*--.*|.*\.\w+)$", text, re.MULTILINE)]
    assert name in [words[0] for words in examples]
    for used, *words in examples:
        main.commands[used].make_context(used, words)  # It raises for an option or a value that the command lacks.


def test_the_command_gives_the_package_s_version():
    assert CliRunner().invoke(main, ["--version"]).stdout == f"fastes {fastes.__version__}\n"
