"""Draw outputs.jpg from the messages that `semseg bag` writes for a drive in a rendered room."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d.art3d import Line3DCollection

sys.path.append(str(Path(__file__).resolve().parents[1] / "test"))

from support.bags import drive_records, read_bag, write_bag
from support.course.trials import moved

from semseg_ros import cli
from semseg_ros.geometry.transforms import pose_matrix
from semseg_ros.io.labelled_points import LABELLED_POINT
from semseg_ros.render.palette import NYU13, class_colors
from semseg_ros.render.room import Room, drive
from semseg_ros.scene.map_files import load_map

STAIRWELL = ((0.3, 1.4), (0.55, 1.4))
SHOWN = 14  # The frame.
COLORS = np.vstack([class_colors(NYU13), np.zeros((256 - len(NYU13), 3))]) / 255
CUBE_LIST, LINE_LIST, TEXT = 6, 5, 9
MAX_HEIGHT = 1.9  # m. The ceiling would hide the room.


def run_bag(folder):
    """Each topic's messages, each frame's pose, and the map."""
    poses = drive(30)
    shots = [(Room(stairwell=STAIRWELL).render(pose).frame, pose) for pose in poses]
    bag, output, map_file = (
        write_bag(folder / "in", drive_records(shots)),
        folder / "out",
        folder / "map.npz",
    )
    parameters = ["map_frame:=odom", "overlay_boxes:=true", "class_groups.seats:=[chair, sofa]"]
    options = [word for parameter in parameters for word in ("-p", parameter)]
    assert cli.main(["bag", str(bag), "-o", str(output), "--map", str(map_file), *options]) == 0
    return read_bag(output), poses, load_map(map_file)


def scatter(axes, points, colors, size=1):
    shown = points[:, 2] < MAX_HEIGHT
    colors = np.broadcast_to(colors, points.shape)[shown]
    axes.scatter(*points[shown].T, c=colors, s=size, marker="s", linewidths=0, depthshade=False)


def draw_cloud(axes, cloud, pose, color=None, size=2):
    points = cloud.data.view(np.float32).reshape(-1, cloud.point_step // 4)[:, :3]
    colors = COLORS[cloud.data.view(LABELLED_POINT)["label"]] if color is None else color
    scatter(axes, moved(points, pose), colors, size)


def draw_markers(axes, array, pose):
    for marker in array.markers[1:]:  # The first deletes the last array's.
        place, turn = marker.pose.position, marker.pose.orientation
        to_room = pose @ pose_matrix((place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w))
        points = moved(np.reshape([(p.x, p.y, p.z) for p in marker.points], (-1, 3)), to_room)
        color = np.array([marker.color.r, marker.color.g, marker.color.b])
        if marker.type == CUBE_LIST:
            scatter(axes, points, color, size=14)
        elif marker.type == LINE_LIST:
            axes.add_collection(Line3DCollection(points.reshape(-1, 2, 3), colors=[0.8 * color]))
        elif marker.type == TEXT:
            axes.text(*to_room[:3, 3], marker.text, size=8, ha="center", zorder=9)


def draw_goal(axes, goal):
    axes.quiver(*goal.position, *(0.6 * goal.rotation[:, 0]), color="black", zorder=9)
    axes.scatter(*goal.position, color="black", zorder=9)


def main():
    with TemporaryDirectory() as folder:
        messages, poses, semantic_map = run_bag(Path(folder))
    figure = Figure((12, 9), layout="constrained")
    places = iter(figure.add_gridspec(3, 3))

    def image(topic):
        axes = figure.add_subplot(next(places), title=topic)
        axes.set_axis_off()
        message = messages[f"/{topic}"][SHOWN]
        return axes, message.data.reshape(message.height, message.width, -1).squeeze()

    def room(title):
        axes = figure.add_subplot(next(places), projection="3d", computed_zorder=False, title=title)
        axes.set(xlim=(-1.5, 2.8), ylim=(-2.3, 2.3), zlim=(-0.2, 2))
        axes.set_box_aspect((4.3, 4.6, 2.2), zoom=1.22)
        axes.view_init(elev=42, azim=188)
        axes.set_axis_off()
        return axes

    axes, overlay = image("semantic_overlay")
    axes.imshow(overlay)
    axes, labels = image("semantic_labels")
    axes.imshow(COLORS[labels])
    axes, confidence = image("semantic_confidence")
    axes.imshow(confidence, cmap="gray", vmin=0, vmax=255)

    pose, fixed = poses[SHOWN], np.eye(4)
    now = {topic[1:]: found[SHOWN] for topic, found in messages.items() if len(found) > SHOWN}
    draw_cloud(room("semantic_cloud"), now["semantic_cloud"], pose, size=4)
    axes = room("semantic_obstacles (red), semantic_clearing")
    draw_cloud(axes, now["semantic_clearing"], pose, color=(0.6, 0.8, 1))
    draw_cloud(axes, now["semantic_obstacles"], pose, color=(0.85, 0.1, 0.1))
    draw_markers(room("semantic_markers"), now["semantic_markers"], pose)

    draw_cloud(room("semantic_cloud/seats"), now["semantic_cloud/seats"], pose)
    axes = room("semantic_map, semantic_map/goal")
    draw_cloud(axes, messages["/semantic_map"][-1], fixed, size=6)
    draw_goal(axes, semantic_map.find("table", poses[-1][:2, 3]))
    axes = room("semantic_objects, as semantic_map/markers")
    draw_markers(axes, messages["/semantic_map/markers"][-1], fixed)
    figure.savefig(Path(__file__).with_name("outputs.jpg"), dpi=100, pil_kwargs={"quality": 80})


if __name__ == "__main__":
    main()
