"""Limits on how often a caller may ask."""

import time
from collections import Counter
from http import HTTPStatus

from foreplan.experiment.roster import RefusedError


class RateLimit:
    """At most `count` requests per caller in each window of `seconds`. It forgets all callers between windows."""

    def __init__(self, count: int, seconds: float) -> None:
        self._count, self._seconds = count, seconds
        self._opened, self._seen = time.monotonic(), Counter[str]()

    def admit(self, caller: str) -> None:
        if time.monotonic() - self._opened >= self._seconds:
            self._opened, self._seen = time.monotonic(), Counter()
        self._seen[caller] += 1
        if self._seen[caller] > self._count:
            raise RefusedError(HTTPStatus.TOO_MANY_REQUESTS, "too_fast")
