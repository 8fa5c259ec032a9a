"""The suite's own options: the lane width to compile for, and whether a test may skip."""

import os

import llvmlite.binding
import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--lane-width", type=int, choices=[8, 16, 32], help="compile the kernels with this many lanes")
    parser.addoption(
        "--no-skips", action="store_true", default="CI" in os.environ, help="fail if a test skips (the default in CI)"
    )


def pytest_configure(config):
    if width := config.getoption("lane_width"):
        # Numba reads this on import, and the processes that tests start inherit it.
        os.environ["NUMBA_CPU_FEATURES"] = ",".join(features_for(width))


def features_for(width):
    """Processor features that give this lane width, and no instruction that this processor lacks.

    fastes goes by whether "+avx512f" or "+avx" is listed at all, but LLVM by the last mention of each feature. So a
    claim at the front sets the width, the processor's own features overrule it, and LLVM splits the wide vectors.
    """
    claimed, denied = {8: ([], ["avx", "avx512f"]), 16: (["+avx"], ["avx512f"]), 32: (["+avx512f"], [])}[width]
    own = llvmlite.binding.get_host_cpu_features().flatten().split(",")
    return [*claimed, *(feature for feature in own if feature[1:] not in denied), *(f"-{name}" for name in denied)]


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("no_skips") and (skipped := reporter.stats.get("skipped")):
        reporter.line("")
        for report in skipped:
            reporter.line(f"No test may skip, but this did: {report.nodeid}", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
