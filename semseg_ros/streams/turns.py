"""Keeping a step in order while several frames are worked on at once."""

from threading import Event


class Turn:
    """A `with` block that begins once the turn before has been taken. It may be entered again."""

    def __init__(self, before: "Turn | None" = None) -> None:
        self._taken: Event = Event()
        self._before = before and before._taken

    def __enter__(self) -> None:
        if self._before:
            self._before.wait()

    def __exit__(self, *_: object) -> None:
        self._taken.set()

    def skip(self) -> None:
        """Let later turns go ahead, if this one has not been taken."""
        with self:
            pass
