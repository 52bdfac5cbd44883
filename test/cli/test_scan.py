import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.messages import positions
from support.scans import PLACES, room_scan, write_ply

from semseg_ros.cli import main
from semseg_ros.io.labelled_points import LABELLED_POINT
from semseg_ros.io.scans import read_scan
from semseg_ros.render import furniture
from semseg_ros.render.palette import NYU13
from semseg_ros.render.room import LIVING_ROOM, Room
from semseg_ros.scene.map_files import load_map

TURN = Rotation.from_euler("xyz", (2.0, 0.5, -1.0)).as_matrix()


@pytest.fixture(scope="module")
def scan():
    return room_scan(Room(LIVING_ROOM), (96, 72), places=(*PLACES[:2], (0.9, 0.8)))


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_result(path):
    return np.frombuffer(path.read_bytes().split(b"DATA binary\n", 1)[1], LABELLED_POINT)


def write_pcd(path, points, rgb):
    records = np.zeros(len(points), [("xyz", "<f4", 3), ("bgra", "u1", 4)])
    records["xyz"], records["bgra"][:, :3] = points, rgb[:, ::-1]
    header = (
        f"VERSION 0.7\nFIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F F\nCOUNT 1 1 1 1\n"
        f"WIDTH {len(points)}\nHEIGHT 1\nPOINTS {len(points)}\nDATA binary\n"
    )
    path.write_bytes(header.encode() + records.tobytes())


def test_a_room_in_any_frame_gets_labels_objects_and_a_map(scan, tmp_path):
    points, rgb, truth = scan
    points = (points @ TURN.T + (30, -8, 4)).astype(np.float32)
    points[5], points[6] = np.nan, 1e30
    write_pcd(tmp_path / "room.PCD", points, rgb)
    assert main(["segment", "room.PCD", "--views", "30", "--threads", "1"]) == 0

    cloud = read_result(tmp_path / "out/room_cloud.pcd")
    assert np.array_equal(positions(cloud), points, equal_nan=True)
    assert cloud["label"][5:7].tolist() == [255, 255]
    assert (cloud["label"] == truth).mean() > 0.8
    assert (cloud["label"][truth == NYU13.index("floor")] == NYU13.index("floor")).mean() > 0.9
    semantic_map = load_map(tmp_path / "out/room_map.npz")
    assert semantic_map.frame_id == "map"
    goal = semantic_map.find("table", (30, -8, 4))
    assert (goal.target.center - (30, -8, 4)) @ TURN == pytest.approx((0.9, -0.7, 0.375), abs=0.2)
    assert ((goal.position - (30, -8, 4)) @ TURN)[2] == pytest.approx(0, abs=0.03)
    objects = json.loads((tmp_path / "out/room_objects.json").read_text())["objects"]
    assert len(objects) == len(semantic_map.objects())


def test_a_ply_in_millimetres_far_from_the_origin_keeps_its_coordinates(open3d, scan, tmp_path):
    points, rgb, truth = scan
    points = 1000 * (points + np.array([500_000, 0, 0]))
    write_ply(tmp_path / "room.ply", points, rgb)
    assert main(["segment", "room.ply", "--views", "8", "--unit", "mm", "--up", "0", "0", "1"]) == 0
    cloud = read_result(tmp_path / "out/room_cloud.pcd")
    assert np.allclose(positions(cloud), points, rtol=1e-6, atol=0.01)
    assert (cloud["label"] == truth).mean() > 0.6
    assert abs(load_map(tmp_path / "out/room_map.npz").cloud()[0]).max() < 4


def test_the_faces_of_a_coarse_mesh_are_filled(open3d, tmp_path):
    corners = np.array([(0, 0, 0), (2, 0, 0), (2, 1, 0), (0, 1, 0)])
    colors = np.array([(0, 9, 9), (200, 9, 9), (200, 9, 9), (0, 9, 9)])
    mesh = read_scan(write_ply(tmp_path / "a.ply", corners, colors, [(0, 1, 2), (0, 2, 3)]))
    assert np.array_equal(mesh.points[: mesh.in_file], corners)
    assert np.histogram2d(*mesh.points[:, :2].T, bins=10)[0].min() > 100
    assert mesh.rgb[:, 0] == pytest.approx(100 * mesh.points[:, 0], abs=1)


@pytest.mark.parametrize(
    ("kind", "values"), [("uchar", "255 51 0"), ("float", "1 0.2 0"), ("ushort", "65535 13107 0")]
)
def test_colours_of_any_type_in_a_text_file_read_alike(open3d, tmp_path, kind, values):
    lines = ["ply", "format ascii 1.0", "element vertex 2"]
    lines += [f"property float {axis}" for axis in "xyz"]
    lines += [f"property {kind} {name}" for name in ("red", "green", "blue")]
    lines += ["end_header", f"1 2 3 {values}", "4 5 6 0 0 0", ""]
    (tmp_path / "a.ply").write_bytes("\r\n".join(lines).encode())
    assert read_scan(tmp_path / "a.ply").rgb.tolist() == [[255, 51, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("no colour", "vertex colours"),
        ("one colour", "real colours"),
        ("cut short", "cut short"),
        ("huge claim", "over the limit"),
        ("no header", "no PLY header"),
        ("millimetres", "--unit"),
        ("few points", "at least 1000"),
    ],
)
def test_a_bad_scan_names_the_cause(open3d, tmp_path, capsys, case, message):
    view = Room([furniture.table(1, 0)]).render(size=(64, 48))
    points, rgb = view.frame.points().reshape(-1, 3), view.frame.rgb.reshape(-1, 3)
    path = tmp_path / "a.ply"
    arrays = {
        "no colour": (points, None),
        "one colour": (points, rgb * 0),
        "millimetres": (points * 1000, rgb),
        "few points": (points[:50], rgb[:50]),
    }
    content = write_ply(path, *arrays.get(case, (points, rgb))).read_bytes()
    damaged = {
        "cut short": content[:-999],
        "huge claim": content.replace(b"vertex 3072", b"vertex 3072000000"),
        "no header": content[300:],
    }
    path.write_bytes(damaged.get(case, content))
    assert main(["segment", "a.ply"]) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.glob("out/*"))
