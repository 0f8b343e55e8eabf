"""Runs the stages of a pipeline side by side. Networks and kernels let go of the interpreter as they work."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor


def read_ahead[Item](items: Iterator[Item], count: int) -> Iterator[Item]:
    """The same items and errors, made on a thread of their own, up to `count` before they are asked for."""
    boxed = ([item] for item in items)
    thread = ThreadPoolExecutor(1)
    try:
        coming = deque(thread.submit(next, boxed, None) for _ in range(count))
        while box := coming.popleft().result():
            coming.append(thread.submit(next, boxed, None))
            yield box[0]
    finally:
        thread.shutdown(cancel_futures=True)
