"""The latency of semantic_obstacles with no map, and with a full one that is saved and published.

Two nodes run side by side and take turns, so that both meet the same noise of the machine. The
map's subscriber stands for RViz on another computer, so it runs at low priority.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from feeding import RATE, argument_parser, camera_rig
from objects_and_map import look_around
from support.messages import OPTICAL, camera_messages, shift, transform

from semseg_ros import Segmenter
from semseg_ros.messages.cdr import SECOND, deserialize, stamp_of
from semseg_ros.render.room import Room, drive
from semseg_ros.scene.map import SemanticMap
from semseg_ros.scene.map.map_frame import MapFrame
from semseg_ros.scene.map_files import save_map
from semseg_ros.streams.config import topics

TURN = 3  # s for each node
LISTENER = """
import rclpy
from semseg_ros.node.map_process import lower_priority
from semseg_ros.node.qos import message_class, qos
rclpy.init()
node = rclpy.create_node("viewer")
for topic, kind in {kinds!r}.items():
    note = lambda content, topic=topic: print(topic, len(content), flush=True)
    node.create_subscription(message_class(kind), topic, note, qos(1, latched=True), raw=True)
lower_priority(10)
rclpy.spin(node)
"""


def full_map(segmenter):
    """Copies of one room, until no more fit."""
    frames = [MapFrame.of(result, pose) for result, pose in look_around(segmenter)[::4]]
    building, room = SemanticMap(segmenter.classes, segmenter.colors), 0
    while len(building) < 0.97 * building.pool.capacity:
        for frame in frames:
            building.add(replace(frame, pose=shift(room % 8 * 7, room // 8 * 6) @ frame.pose))
        room += 1
    return building


def run_turn(rig, name, views, arrivals, rate):
    """The latencies, in ms, of the frames that came out."""
    stamps, start = [], time.monotonic()
    for index in range(TURN * rate):
        view, stamp = views[index % len(views)], time.time_ns()
        messages = {f"/{name}/tf": transform("map", OPTICAL, view.pose, stamp)}
        messages |= {f"/{name}/{t}": m for t, m in camera_messages(view.frame, stamp).items()}
        rig.send(messages)
        stamps.append(stamp)
        rig.spin(max(start + (index + 1) / rate - time.monotonic(), 0.002))
    rig.spin(0.2)
    return [1000 * (arrivals[stamp] - stamp) / SECOND for stamp in stamps[1:] if stamp in arrivals]


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--rate", type=int, default=RATE, help="frames a second")
    parser.add_argument("--turns", type=int, default=10)
    parser.add_argument("--map", type=Path, help="a full map to reuse, or to write for next time")
    arguments = parser.parse_args()
    poses = drive(20)
    views = [Room().render(pose) for pose in poses + poses[::-1]]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        path = arguments.map or folder / "full.npz"
        if not path.exists():
            save_map(full_map(Segmenter.load(arguments.model)), path)
        rig, arrivals, nodes = stack.enter_context(camera_rig()), {}, {}

        def note(content):
            now = time.time_ns()
            arrivals[stamp_of(deserialize(content, topics.POINT_CLOUD))] = now

        with_map = {"map_frame": "map", "load_map": path, "map_file": folder / "saved.npz"}
        for name, parameters in {"bare": {}, "mapping": with_map | {"map_save_period": 3}}.items():
            rig.listen(f"/{name}/{topics.OBSTACLES}", topics.POINT_CLOUD, note, raw=True)
            remap = [f"__ns:=/{name}", "/tf:=tf"]
            rig.start(remap=remap, model=arguments.model, threads=arguments.threads, **parameters)
            rig.until(lambda: "Ready for" in rig.log())
            nodes[name] = psutil.Process(rig.process.pid)
            stack.callback(end, rig.process)
        kinds = {
            f"/mapping/{topics.MAP}": topics.POINT_CLOUD,
            f"/mapping/{topics.MAP_MARKERS}": topics.MARKER_ARRAY,
            f"/mapping/{topics.OBJECTS}": "vision_msgs/Detection3DArray",
        }
        heard = stack.enter_context((folder / "heard").open("w+"))
        rig.process = subprocess.Popen(
            [sys.executable, "-c", LISTENER.format(kinds=kinds)],
            env=nodes["bare"].environ(),
            stdout=heard,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

        cpu = {name: -sum(node.cpu_times()[:2]) for name, node in nodes.items()}
        latencies, saves = {name: [] for name in nodes}, set()
        for turn in range(arguments.turns + 1):
            for name in nodes:
                # The map's process must not work in the other node's turn.
                (map_process,) = nodes["mapping"].children()
                (map_process.suspend if name == "bare" else map_process.resume)()
                measured = run_turn(rig, name, views, arrivals, arguments.rate)
                latencies[name] += measured if turn else []
            saves |= {saved.stat().st_mtime for saved in folder.glob("saved.npz")}
        cpu = {name: cpu[name] + sum(node.cpu_times()[:2]) for name, node in nodes.items()}
        received = [line.split()[0] for line in (folder / "heard").read_text().splitlines()]
        with np.load(path) as arrays:
            print(f"{len(arrays['votes']):,} voxels and {len(arrays['ids'])} objects")
        print(f"{len(saves)} saves or more;", {topic: received.count(topic) for topic in kinds})
        print(f"load average {os.getloadavg()[0]:.1f}\n")
        print("| node | frames | median, ms | 99th percentile | CPU, s |")
        for name, values in latencies.items():
            median, p99 = np.percentile(values, (50, 99))
            print(f"| {name} | {len(values)} | {median:.1f} | {p99:.1f} | {cpu[name]:.1f} |")


def end(process):
    process.send_signal(signal.SIGINT)
    process.wait(120)


if __name__ == "__main__":
    main()
