"""What `semseg segment` does with a whole reconstruction."""

from __future__ import annotations

import argparse
from functools import partial
from typing import TYPE_CHECKING

from semseg_ros.cli.options import positive_int, tell
from semseg_ros.errors import FileError, FrameError, SettingsError

if TYPE_CHECKING:
    from semseg_ros.reconstruction import LabelledScan

_UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
_ENDINGS = ("cloud.pcd", "objects.json", "plan.png", "map.npz")
_OPTIONS = ("up", "unit", "map_frame", "views")
_WELL_SEEN = 0.8  # Of the points.


def add_scan_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("a whole scan (.ply, or unorganised .pcd)").add_argument
    add("--up", type=float, nargs=3, metavar=("X", "Y", "Z"), help="(default: it is found)")
    add("--unit", type=str.lower, choices=_UNITS, help="of the coordinates (default: m)")
    add("--map-frame", metavar="FRAME", help="the frame id to give its map (default: map)")
    add("--views", type=positive_int, help="views to label at most (default: 300)")


def refuse_scan_options(arguments: argparse.Namespace) -> None:
    for name in _OPTIONS:
        if getattr(arguments, name) is not None:
            option = "--" + name.replace("_", "-")
            raise SettingsError(f"{option} is for a whole scan, not for one frame: leave it out")


def segment_scan(arguments: argparse.Namespace) -> None:
    import numpy as np
    from tqdm import tqdm

    from semseg_ros import Segmenter
    from semseg_ros.cli.input_checks import model_files
    from semseg_ros.cli.summary import map_summary
    from semseg_ros.common.files import check_writable
    from semseg_ros.common.overwriting import check_no_overwrite
    from semseg_ros.io.pcd import write_labelled_cloud
    from semseg_ros.io.scans import read_scan
    from semseg_ros.io.viewer import show_cloud
    from semseg_ros.reconstruction.labelling import MAX_VIEWS, label_scan
    from semseg_ros.render.floor_plan import draw_floor_plan
    from semseg_ros.scene.map_files import map_arrays
    from semseg_ros.scene.map_store import MapStore
    from semseg_ros.scene.object_files import write_objects

    if arguments.camera_height is not None:
        raise SettingsError("a scan has no camera: leave --camera-height out")
    paths = [arguments.output / f"{arguments.input.stem}_{ending}" for ending in _ENDINGS]
    for path in paths:
        check_no_overwrite({"-o": path}, [arguments.input, *model_files(arguments)])
    unit = _UNITS[arguments.unit or "m"]
    in_meters, rgb, count = read_scan(arguments.input, unit)
    check_writable(paths[0])
    segmenter = Segmenter.load(arguments.model, arguments.threads, arguments.backbone)
    segmenter.warm_up(tell)
    try:
        scan = label_scan(
            in_meters,
            rgb,
            segmenter,
            up=arguments.up,
            frame_id=(arguments.map_frame or "map").lstrip("/"),
            max_views=arguments.views or MAX_VIEWS,
            threads=arguments.threads,
            progress=partial(tqdm, desc="labelling views", mininterval=1, leave=False),
        )
    except FrameError as error:
        raise FileError(f"{arguments.input}: {error}") from error

    points, labels = (in_meters[:count] / unit).astype(np.float32), scan.labels[:count]
    print(_summary(scan), map_summary(scan.map), sep="\n")
    write_labelled_cloud(paths[0], points, labels, scan.confidence[:count], segmenter.colors)
    to_scan = np.eye(4)
    to_scan[:3, 3] = scan.map_origin
    objects = [found.transformed(to_scan) for found in scan.map.objects()]
    write_objects(paths[1], objects, scan.map.frame_id)
    draw_floor_plan(scan.map, paths[2])
    if copy := MapStore(paths[3]).save(map_arrays(scan.map)):
        tell(f"The map that was in {paths[3]} is kept as {copy}")
    print("wrote", *paths, sep="\n  ")
    if arguments.show:
        is_labelled = labels < len(segmenter.colors)
        show_cloud(points[is_labelled], segmenter.colors[labels[is_labelled]], scan.up)


def _summary(scan: LabelledScan) -> str:
    up = " ".join(f"{round(value, 3) + 0.0:g}" for value in scan.up.tolist())
    floor = f"at {scan.floor:.2f} m along it" if scan.has_floor else "not in the scan"
    lines = [
        f"up       {up}, and the floor is {floor}; if that is wrong, give --up",
        f"views    {scan.views}, which show {scan.seen_share:.0%} of the points",
    ]
    if scan.seen_share < _WELL_SEEN:
        lines[-1] += "; the rest take their neighbours' labels. Raise --views, or split the storeys"
    if scan.map_origin.any():
        lines.append(
            f"origin   the scan lies too far out for a map, whose origin is therefore at "
            f"{scan.map_origin.tolist()}; the cloud's float32 coordinates are coarse there"
        )
    return "\n".join(lines)
