"""Timing, and how times and ratios are written."""

import time

BUDGET = 0.4  # Seconds spent on repeating a quick call.


def once(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def best_time(call):
    """The fastest of several runs. A call that takes seconds runs once."""
    times = []
    while sum(times) < BUDGET or (len(times) < 3 and min(times) < 2):
        times.append(once(call))
    return min(times)


def shown(seconds):
    size, unit = next(pair for pair in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")) if seconds >= pair[0])
    return f"{seconds / size:.3g} {unit}" if seconds / size < 999 else f"{seconds / size:,.0f} {unit}"


def times(ratio):
    return f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x" if ratio >= 10 else f"{ratio:.2g}x"
