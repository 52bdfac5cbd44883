"""Progress bars that steps on any thread can advance."""

from __future__ import annotations

from typing import TypeVar

from tqdm import tqdm

Result = TypeVar("Result")


class Progress:
    def __init__(self, title: str, total: int) -> None:
        self._bar = tqdm(desc=title, total=total, mininterval=1, leave=False)

    def step(self, result: Result) -> Result:
        """Count one finished step, and hand its result on."""
        with self._bar.get_lock():
            self._bar.update()
        return result

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()
