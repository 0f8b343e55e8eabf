"""Work on each frame in threads. Our kernels, OpenCV and the encoders all let go of Python's lock."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from threadpoolctl import threadpool_limits

_THREADS = 2
_AHEAD = 4
"""How many frames are in work at once, which bounds the memory."""


def in_order[Made](work: Callable[..., Made], arguments: Iterable[tuple[Any, ...]]) -> Iterator[Made]:
    """As `itertools.starmap`."""
    waiting: deque[Future[Made]] = deque()
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(_THREADS) as pool:
        for each in arguments:
            waiting.append(pool.submit(work, *each))
            if len(waiting) > _AHEAD:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
