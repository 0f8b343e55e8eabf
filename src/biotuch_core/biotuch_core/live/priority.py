"""Which nodes wait when the processor is full. Those that can skip frames give way to those that must lose nothing."""

import os
from contextlib import suppress
from enum import IntEnum
from pathlib import Path


class Niceness(IntEnum):
    """How far a node lowers its priority."""

    ESTIMATOR = 4
    """An image that it skips can be estimated later from the recording. The nodes after it then have less to do."""
    VIEWER = 8
    """The view gets the time that the capture leaves over."""


def give_way(niceness: Niceness) -> None:
    """Lower this process's priority, for good."""
    os.nice(niceness)
    if os.getsid(0) == os.getpid():  # desktop kernels share time between sessions first, and this one is ours alone
        with suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(niceness.value))
