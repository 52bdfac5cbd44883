"""The process that holds the node's map, and publishes it.

A thread would not do: rclpy holds Python's interpreter lock while it sends a large cloud, and
obstacles would wait for it. The process ends, after a last save, when the node's end of the
connection closes, however the node has ended.
"""

import fcntl
import os
import signal
import sys
import time
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Lock
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions

from semseg_ros.common.files import user_path
from semseg_ros.common.signals import stop_signals
from semseg_ros.common.workers import silence_thread_pools
from semseg_ros.errors import SemsegError
from semseg_ros.node.map_link import Event, Request, Setup
from semseg_ros.node.qos import publishers
from semseg_ros.scene.map_store import tagged
from semseg_ros.streams.config import topics
from semseg_ros.streams.diagnostics import WARN
from semseg_ros.streams.map_outputs import MapOutputs
from semseg_ros.streams.map_server import MapServer, MapUpdate
from semseg_ros.streams.warm_up import warm_up_map

_NICENESS = 8
_TICK = 0.1  # s between looks at what is due.
_REPORT_PERIOD = 0.5  # s
_QUIET = 1.0  # s without a change, after which the cloud is published even for nobody.
_LOCK_TIMEOUT = 15.0  # s to wait for the last save of a node that has just ended.


class _Relay:
    """Sends to the node, from any thread. A node that has gone hears nothing."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lock = Lock()

    def send(self, kind: str, *values: object) -> None:
        with self._lock, suppress(OSError):
            self._connection.send(Event(kind, values))

    def problem(self, subject: str, text: str, level: int = WARN) -> None:
        self.send("problem", subject, text, level)

    def say(self, text: str) -> None:
        self.send("say", text)


class _Publisher:
    """Keeps the latched topics up to date."""

    def __init__(self, setup: Setup, server: MapServer) -> None:
        rclpy.init(args=setup.arguments, signal_handler_options=SignalHandlerOptions.NO)
        self._node = rclpy.create_node(
            f"{setup.node_name}_map",
            namespace=setup.namespace,
            use_global_arguments=False,  # The topics' names are resolved already.
            enable_rosout=False,
            start_parameter_services=False,
        )
        kinds = topics.outputs(setup.settings)
        by_name = {name: kinds[topic] for topic, name in setup.topics.items()}
        made = publishers(self._node, by_name, latched=by_name)
        self._publishers = {topic: made[name] for topic, name in setup.topics.items()}
        self._outputs = MapOutputs(server, setup.settings)
        self._listeners = dict.fromkeys(self._publishers, 0)

    def publish(self, *, is_quiet: bool) -> None:
        for topic, publisher in self._publishers.items():
            listeners = publisher.get_subscription_count()
            if listeners > self._listeners[topic]:  # It may not ask for the latched message.
                self._outputs.repeat(topic)
            self._listeners[topic] = listeners
        wanted = [
            topic
            for topic, listeners in self._listeners.items()
            if listeners or is_quiet or topic != topics.MAP
        ]
        for topic, content in self._outputs.due(wanted, time.monotonic()).items():
            self._publishers[topic].publish(content)

    def close(self) -> None:
        self._node.destroy_node()
        rclpy.shutdown()


def main() -> None:
    for number in stop_signals():  # The node decides when to end.
        signal.signal(number, signal.SIG_IGN)
    connection = Connection(int(sys.argv[1]))
    relay = _Relay(connection)
    with ExitStack() as stack, suppress(EOFError, OSError):
        setup: Setup = connection.recv()
        silence_thread_pools()
        warm_up_map()
        try:
            path = _own_file(setup.settings.map_file, stack, relay)
            server = MapServer(
                setup.settings, setup.classes, setup.colors, relay, path, resume=setup.resume
            )
        except SemsegError as error:
            relay.send("answer", 0, error)
            return
        lower_priority(_NICENESS)
        publisher = _Publisher(setup, server)
        stack.callback(publisher.close)
        stack.callback(_save_at_the_end, server, relay)
        relay.send("answer", 0, "ready")
        _serve(connection, server, publisher, relay)


def lower_priority(niceness: int) -> None:
    """For a process that has a session of its own.

    Linux may share time out among sessions first, and only then by niceness: see "autogroup" in
    sched(7). In the node's session, the map would use up the node's share.
    """
    os.nice(niceness)
    with suppress(OSError):
        Path("/proc/self/autogroup").write_text(str(os.nice(0)))


def _serve(connection: Connection, server: MapServer, publisher: _Publisher, relay: _Relay) -> None:
    next_tick = next_report = last_frame = 0.0
    durations: list[float] = []
    while True:
        if (now := time.monotonic()) >= next_tick:
            server.save_if_due()
            publisher.publish(is_quiet=now - last_frame > _QUIET)
            # On a busy machine, publishing must leave most of the time to frames and requests.
            end = time.monotonic()
            next_tick = end + max(_TICK, 2 * (end - now))
        if now >= next_report:  # Seldom, as each event interrupts the node.
            relay.send("fact", "map voxels", str(len(server.map)))
            if durations:
                relay.send("time", "map", sum(durations) / len(durations))
            next_report, durations = now + _REPORT_PERIOD, []
        if not connection.poll(_TICK):
            continue
        message = connection.recv()
        if message is None:
            return
        if isinstance(message, MapUpdate):
            last_frame = time.monotonic()
            server.add(message)
            durations.append(time.monotonic() - last_frame)
        else:
            relay.send("answer", message.number, _answer(server, message))


def _answer(server: MapServer, request: Request) -> Any:
    try:
        return getattr(server, request.method)(*request.arguments)
    except SemsegError as error:
        return error


def _save_at_the_end(server: MapServer, relay: _Relay) -> None:
    try:
        server.save_all()
    except SemsegError as error:
        relay.problem("map end", f"what was fused since the last save is lost: {error}")


def _own_file(map_file: str, stack: ExitStack, relay: _Relay) -> Path | None:
    """The map's file, locked until `stack` ends; or one beside it if another node has it."""
    if not map_file:
        return None
    wanted = path = user_path(map_file).resolve()
    deadline, number = time.monotonic() + _LOCK_TIMEOUT, 1
    while not _lock(path, stack):
        if time.monotonic() < deadline:
            time.sleep(_TICK)
        else:
            number += 1
            path = tagged(wanted, f"node{number}")
    if path != wanted:
        text = (
            f"another node saves to {wanted}, so this one uses {path}: give each its own map_file"
        )
        relay.problem("map file", text)
    return path


def _lock(path: Path, stack: ExitStack) -> bool:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as attempt:
            file = attempt.enter_context(path.with_name(f".{path.name}.lock").open("a"))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            stack.push(attempt.pop_all())
    except BlockingIOError:
        return False
    except OSError:  # The first save reports a folder that cannot be written.
        pass
    return True


if __name__ == "__main__":
    main()
