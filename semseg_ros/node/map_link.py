"""The node's end of the connection to the map's process. Handing over a frame never waits."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from multiprocessing import Pipe
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any, NamedTuple

from semseg_ros.common.array_types import UInt8Array
from semseg_ros.common.processes import run_module
from semseg_ros.errors import SemsegError, StreamError
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.diagnostics import Diagnostics
from semseg_ros.streams.map_server import MapUpdate

MAX_WAITING = 60  # Frames, of about half a megabyte each.


class Setup(NamedTuple):
    """The first message to the process. Its answer has the number 0."""

    settings: StreamSettings
    classes: tuple[str, ...]
    colors: UInt8Array
    resume: bool
    node_name: str
    namespace: str
    topics: dict[str, str]  # The real name of each that it publishes.
    arguments: list[str]  # The node's command line.


class Request(NamedTuple):
    number: int
    method: str  # Of MapServer.
    arguments: tuple[Any, ...]


class Event(NamedTuple):
    """From the process."""

    kind: str
    values: tuple[Any, ...]


class MapLink:
    """Starts the process. Safe across threads."""

    def __init__(
        self, setup: Setup, diagnostics: Diagnostics, say: Callable[[str], object]
    ) -> None:
        self._diagnostics = diagnostics
        self._say = say
        self._connection, far_end = Pipe()
        with far_end:
            self._process = run_module(
                "semseg_ros.node.map_process",
                str(far_end.fileno()),
                pass_fds=[far_end.fileno()],
                start_new_session=True,  # So that it saves even if the node's group is killed.
            )
        self._outbox: SimpleQueue[object] = SimpleQueue()
        self._outbox.put(setup)
        self._lock = Lock()
        self._numbers = count(1)
        self._ready: Future[Any] = Future()
        self._answers = {0: self._ready}
        self.has_ended = False
        self._receiver = Thread(target=self._receive, name="semseg-map-in", daemon=True)
        self._receiver.start()
        Thread(target=self._send, name="semseg-map-out", daemon=True).start()

    def wait_until_ready(self) -> None:
        """Raises what kept the map from loading."""
        self._ready.result()

    def add(self, update: MapUpdate) -> None:
        if self._outbox.qsize() < MAX_WAITING:
            self._outbox.put(update)
        else:
            self._diagnostics.count("frames not fused")

    def ask(self, method: str, *arguments: object) -> Any:
        """Call a method of the MapServer, once it has fused the frames before."""
        answer: Future[Any] = Future()
        with self._lock:
            if self.has_ended:
                raise _ended()
            number = next(self._numbers)
            self._answers[number] = answer
        self._outbox.put(Request(number, method, arguments))
        return answer.result()

    def close(self) -> None:
        """Returns once the waiting frames are fused and the map is saved."""
        if not self._ready.done():  # It has nothing to save, and may be compiling.
            self._process.kill()
        self._outbox.put(None)
        self._receiver.join()
        self._process.wait()

    def _send(self) -> None:
        message: object = True
        while message is not None:
            message = self._outbox.get()
            with suppress(OSError):  # The receiver notices that the process has ended.
                self._connection.send(message)

    def _receive(self) -> None:
        handlers: dict[str, Callable[..., object]] = {
            "problem": self._diagnostics.problem,
            "say": self._say,
            "fact": self._diagnostics.facts.__setitem__,
            "time": lambda name, seconds: self._diagnostics.time({name: seconds}),
            "answer": self._take_answer,
        }
        with suppress(EOFError, OSError):
            while True:
                kind, values = self._connection.recv()
                handlers[kind](*values)
        with self._lock:
            self.has_ended = True
        for number in list(self._answers):
            self._take_answer(number, _ended())

    def _take_answer(self, number: int, value: object) -> None:
        answer = self._answers.pop(number)
        if isinstance(value, SemsegError):
            answer.set_exception(value)
        else:
            answer.set_result(value)


def _ended() -> StreamError:
    return StreamError("the map's process has ended: see the log above, and the free memory")
