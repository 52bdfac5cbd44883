"""Points, poses and transforms."""

from collections.abc import Iterable

from semseg_ros.messages.cdr import TYPES, Message, new


def vector(kind: str, values: Iterable[float]) -> Message:
    """A geometry_msgs Point, Vector3 or Quaternion."""
    return TYPES.types[f"geometry_msgs/msg/{kind}"](*map(float, values))


def pose(position: Iterable[float], quaternion: Iterable[float] = (0, 0, 0, 1)) -> Message:
    return new(
        "geometry_msgs/Pose",
        position=vector("Point", position),
        orientation=vector("Quaternion", quaternion),
    )


def pose_values(transform: Message) -> tuple[float, ...]:
    """x y z qx qy qz qw of a Transform."""
    t, q = transform.translation, transform.rotation
    return t.x, t.y, t.z, q.x, q.y, q.z, q.w
