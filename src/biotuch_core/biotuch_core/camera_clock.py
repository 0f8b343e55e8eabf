"""A live camera whose stamps step back while the sensor's do not, as some USB drivers' do."""

from collections import deque
from dataclasses import dataclass
from statistics import median_low


@dataclass(frozen=True)
class ClockTuning:
    remembered: int = 15
    """Images over which the usual lag, from stamp to arrival, is taken."""
    least_step_ns: int = 50_000_000
    """A smaller change of lag is jitter."""
    fewest_late: int = 3
    """So many late images in a row are a step."""
    most_late: int = 30
    """After so many, a silent sensor is not waited for."""


TUNING = ClockTuning()


class CameraClock:
    """Moves later stamps on by the step, so that images stay paired with the signal of their own moment.

    If the sensor's stamps stepped too, or the camera's have come back from being ahead, nothing is moved.
    """

    def __init__(self) -> None:
        self.shift_ns = 0
        self.sensor_lag_ns: int | None = None
        """While `is_checking`, the owner sets this to how old the signal is when it arrives."""
        self._lags_ns: deque[int] = deque(maxlen=TUNING.remembered)
        self._late_ns: list[int] = []
        self._last_ns: int | None = None

    @property
    def is_checking(self) -> bool:
        return bool(self._late_ns)

    def mended(self, stamp_ns: int, now_ns: int) -> int | None:
        """The image's true stamp, or None while that is in doubt."""
        went_back = self._last_ns is not None and stamp_ns < self._last_ns
        self._last_ns = stamp_ns
        late_ns = now_ns - stamp_ns - self.shift_ns - median_low(self._lags_ns) if self._lags_ns else 0
        if (went_back or self.is_checking) and late_ns > TUNING.least_step_ns:
            self._late_ns.append(late_ns)
            if not self._has_settled():
                return None
        elif self.shift_ns and late_ns < -self.shift_ns / 2:  # It has stepped forward again.
            left_ns = self.shift_ns + late_ns
            self.shift_ns = left_ns if left_ns > TUNING.least_step_ns else 0
        self._late_ns, self.sensor_lag_ns = [], None
        self._lags_ns.append(now_ns - stamp_ns - self.shift_ns)
        return stamp_ns + self.shift_ns

    def _has_settled(self) -> bool:
        if len(self._late_ns) < (TUNING.most_late if self.sensor_lag_ns is None else TUNING.fewest_late):
            return False
        step_ns = median_low(self._late_ns)
        # The step is undone if the camera was nearer to the sensor's time before it than after.
        if self.sensor_lag_ns is not None and self.sensor_lag_ns < median_low(self._lags_ns) + step_ns / 2:
            self.shift_ns += step_ns
        else:
            self._lags_ns.clear()
        return True
