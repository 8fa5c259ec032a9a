"""The time and memory of a call, in a process of its own. Linux only."""

import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    given: int  # Bytes, as are the rest.
    returned: int
    peak: int
    before: int

    @property
    def added(self):
        return self.peak - self.before


def resident(key):
    return 1024 * int(re.search(key + r":\s+(\d+)", Path("/proc/self/status").read_text())[1])


def reset_peak():
    Path("/proc/self/clear_refs").write_text("5")


def python(script, **environment):
    command, here = [sys.executable, "-c", textwrap.dedent(script)], Path(__file__).parent
    return subprocess.check_output(command, env=os.environ | environment, text=True, cwd=here)


def command(*arguments):
    subprocess.run([sys.executable, "-m", "fastes", *arguments], check=True, capture_output=True)


def measured(data, call):
    """Both are expressions. The call first runs on the head of the data, to load its kernels."""
    script = f"""
        import json, time, numpy as np, fastes
        from memory import reset_peak, resident
        whole = {data}
        for data in whole.head(3120), whole:
            reset_peak()
            before, started = resident("VmRSS"), time.perf_counter()
            table = {call}
            seconds, peak = time.perf_counter() - started, resident("VmHWM")
        sizes = [int(np.sum(each.memory_usage())) for each in (data, table)]
        print(json.dumps([seconds, *sizes, peak, before]))
    """
    return Cost(*json.loads(python(script)))


def gigabytes(size):
    return f"{size / 1e9:.2f} GB"
