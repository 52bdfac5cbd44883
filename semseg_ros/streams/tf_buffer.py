"""The TF tree over time."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import Lock

import numpy as np

from semseg_ros.common.array_types import Float64Array
from semseg_ros.errors import StreamError
from semseg_ros.geometry.transforms import pose_matrix
from semseg_ros.messages.cdr import SECOND, Message, frame_of, stamp_of
from semseg_ros.messages.geometry_msgs import pose_values

TOLERANCE = 0.25  # s that a transform may be older or newer than the stamp asked for
MEMORY = 10 * SECOND
TIME_JUMP = SECOND // 2  # A stamp this far behind the last one is a new start, not a late message.
MAX_SAMPLES = 2000  # for each frame
MAX_FRAMES = 1000


@dataclass
class _Edge:
    """The poses of a frame in its parent, in order of time.

    One sample with an odd stamp leaves the others alone. Time has jumped back only if the next
    sample lies far back too.
    """

    name: str
    parent: str
    static: bool
    stamps: list[int] = field(default_factory=list)
    poses: list[Sequence[float]] = field(default_factory=list)
    odd: tuple[int, Sequence[float]] | None = None  # The last sample, if it lay far back.

    def add(self, stamp: int, pose: Sequence[float]) -> None:
        odd, self.odd = self.odd, None
        if self.static:
            del self.stamps[:], self.poses[:]
        elif self.stamps and stamp < self.stamps[-1] - TIME_JUMP:
            if len(self.stamps) > 1 and stamp >= self.stamps[-2]:  # The last came from the future.
                del self.stamps[-1], self.poses[-1]
            elif odd is None:
                self.odd = stamp, pose
                return
            else:
                self.stamps, self.poses = [odd[0]], [odd[1]]
        self._insert(stamp, pose)

    def _insert(self, stamp: int, pose: Sequence[float]) -> None:
        last_but_one = min([stamp, *self.stamps[-1:]])
        # A sample of the same stamp is replaced.
        place = slice(bisect_left(self.stamps, stamp), bisect_right(self.stamps, stamp))
        self.stamps[place] = [stamp]
        self.poses[place] = [pose]
        old = max(bisect_left(self.stamps, last_but_one - MEMORY), len(self.stamps) - MAX_SAMPLES)
        del self.stamps[:old], self.poses[:old]

    def at(self, stamp: int, tolerance: int) -> Float64Array:
        if self.static or stamp == 0:
            return pose_matrix(self.poses[-1])
        nearest = min(max(stamp, self.stamps[0]), self.stamps[-1])
        if self.odd and abs(self.odd[0] - stamp) <= min(tolerance, abs(nearest - stamp)):
            return pose_matrix(self.odd[1])
        if abs(nearest - stamp) > tolerance:
            raise StreamError(
                f"TF from {self.parent} to {self.name} is {abs(nearest - stamp) / SECOND:.2f} s "
                f"{'older' if nearest < stamp else 'newer'} than the image: check its publisher "
                "and the clocks, or raise tf_tolerance"
            )
        after = bisect_left(self.stamps, nearest)
        if self.stamps[after] == nearest:
            return pose_matrix(self.poses[after])
        share = (stamp - self.stamps[after - 1]) / (self.stamps[after] - self.stamps[after - 1])
        start, end = np.array(self.poses[after - 1 : after + 1])
        end[3:] *= math.copysign(1, start[3:] @ end[3:])  # q and -q are one rotation.
        return pose_matrix((start + share * (end - start)).tolist())


class TransformBuffer:
    """Takes TFMessages and answers where one frame was in another. Safe across threads.

    Between samples a pose is interpolated. Up to `tolerance` seconds beyond them, the nearest
    serves. A stamp of 0 asks for the latest.
    """

    def __init__(self, tolerance: float = TOLERANCE) -> None:
        self._tolerance = round(tolerance * SECOND)
        self._edges: dict[str, _Edge] = {}
        self._lock = Lock()

    def add(self, message: Message, *, static: bool = False) -> None:
        """Store the sound transforms of a TFMessage, then raise if there was another."""
        problem = None
        with self._lock:
            for stamped in message.transforms:
                name, parent = stamped.child_frame_id.lstrip("/"), frame_of(stamped)
                pose, edge = pose_values(stamped.transform), self._edges.get(name)
                if not _is_sound(pose):
                    problem = f"TF from {parent} to {name} is {pose}: it needs a unit quaternion"
                elif edge is None and len(self._edges) >= MAX_FRAMES:
                    problem = f"TF has over {MAX_FRAMES} frames: {name} is ignored"
                else:
                    if edge is None or (edge.parent, edge.static) != (parent, static):
                        edge = self._edges[name] = _Edge(name, parent, static)
                    edge.add(stamp_of(stamped), pose)
        if problem:
            raise StreamError(problem)

    def lookup(self, target: str, source: str, stamp: int) -> Float64Array:
        """The 4x4 matrix that takes points from `source` to `target`."""
        with self._lock:
            path = self._path(target, source)
            if path is None:
                raise StreamError(f"TF does not connect {source!r} to {target!r}")
            target_in_ancestor, source_in_ancestor = (self._chain(edges, stamp) for edges in path)
        return np.asarray(np.linalg.solve(target_in_ancestor, source_in_ancestor))

    def fixed_frame(self, name: str) -> str:
        """The frame above `name` that stands still: odometry's, which never jumps, or the root."""
        with self._lock:
            ancestors = self._ancestors(name)
        return next((frame for frame in ancestors if frame.endswith("odom")), ancestors[-1])

    def lags(self, target: str, source: str, stamp: int) -> bool:
        """Whether a transform that the lookup would be better for is about to arrive."""
        with self._lock:
            up, down = self._path(target, source) or ([], [])
            return any(
                not edge.static and 0 < stamp - edge.stamps[-1] <= self._tolerance
                for edge in up + down
            )

    def _chain(self, edges: list[_Edge], stamp: int) -> Float64Array:
        pose = np.eye(4)
        for edge in edges:
            pose = edge.at(stamp, self._tolerance) @ pose
        return pose

    def _path(self, target: str, source: str) -> tuple[list[_Edge], list[_Edge]] | None:
        """The edges from each frame up to their nearest common ancestor."""
        above_target, above_source = self._ancestors(target), self._ancestors(source)
        common = next((name for name in above_source if name in above_target), None)
        if common is None:
            return None
        up, down = (names[: names.index(common)] for names in (above_target, above_source))
        return [self._edges[name] for name in up], [self._edges[name] for name in down]

    def _ancestors(self, name: str) -> list[str]:
        names = [name]
        while name in self._edges and (name := self._edges[name].parent) not in names:
            names.append(name)
        return names


def _is_sound(pose: Sequence[float]) -> bool:
    """Whether the position is finite, and the quaternion of about unit length."""
    return math.hypot(*pose[:3]) < 1e9 and abs(math.hypot(*pose[3:]) - 1) < 0.1
