"""Label one frame (colour and depth images, or an organised .pcd), or a whole scan."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from semseg_ros.cli.options import add_model, tell
from semseg_ros.cli.scan import add_scan_options, refuse_scan_options, segment_scan
from semseg_ros.errors import SettingsError

if TYPE_CHECKING:
    from semseg_ros import Frame, Segmentation

_KINECT_FOCAL_LENGTH = 525.0  # at 640x480
_ENDINGS = ("labels.png", "overlay.png", "cloud.pcd")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, help="a colour image, a .pcd or .ply file or, with --show, a map")
    add("depth", type=Path, nargs="?", help="the depth image, registered to the colour image")
    add("-o", "--output", type=Path, default=Path("out"), help="folder for results (default: out)")
    camera = parser.add_mutually_exclusive_group().add_argument
    camera(
        "--intrinsics",
        type=float,
        nargs=4,
        metavar=("FX", "FY", "CX", "CY"),
        help="in pixels (default, for 4:3 images only: a Kinect's)",
    )
    camera("--calibration", type=Path, help="a calibration from ROS, OpenCV, Kalibr or Open3D")
    add("--rectified", action="store_true", help="use the calibration's P, not its K and D")
    add("--depth-scale", type=float, help="depth units a metre (default: 1000, or 1 for floats)")
    add("--camera-height", type=float, help="rough height above the floor, in metres")
    add_model(parser)
    add("--boxes", action="store_true", help="draw each object's box and name on the overlay")
    add("--show", action="store_true", help="open the labelled cloud or the map in a 3D viewer")
    add_scan_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from semseg_ros.io.pcd import read_cloud, read_cloud_frame
    from semseg_ros.io.scans import is_scan
    from semseg_ros.io.viewer import show_cloud

    _check_options(arguments)
    if arguments.depth is None and arguments.show and _show_saved(arguments.input):
        return
    if arguments.depth is None and is_scan(arguments.input):
        segment_scan(arguments)
        return
    refuse_scan_options(arguments)
    if arguments.depth is None:
        frame = read_cloud_frame(arguments.input, arguments.camera_height)
    else:
        frame = _read_frame(arguments)

    from semseg_ros import Segmenter
    from semseg_ros.cli.input_checks import model_files
    from semseg_ros.cli.summary import summary
    from semseg_ros.common.overwriting import check_no_overwrite
    from semseg_ros.geometry.plausibility import depth_unit_doubt

    paths = [arguments.output / f"{arguments.input.stem}_{ending}" for ending in _ENDINGS]
    inputs = [arguments.input, arguments.depth, arguments.calibration, *model_files(arguments)]
    for path in paths:
        check_no_overwrite({"-o": path}, inputs)
    segmenter = Segmenter.load(arguments.model, arguments.threads, arguments.backbone)
    segmenter.warm_up(tell)
    result = segmenter.segment(frame)
    print(summary(result))
    if doubt := depth_unit_doubt(frame, result.ground):
        fix = "--depth-scale, the units a metre (TUM RGB-D has 5000)"
        tell(f"warning: {doubt}; check {fix if arguments.depth else 'that its unit is the metre'}")
    _write(result, paths, arguments.boxes)
    print("wrote", *paths, sep="\n  ")
    if arguments.show:
        show_cloud(*read_cloud(paths[-1]), result.ground.up)


def _check_options(arguments: argparse.Namespace) -> None:
    if arguments.rectified and not arguments.calibration:
        raise SettingsError("--rectified picks from a calibration: give --calibration too")
    if arguments.depth is not None:
        return
    if arguments.input.suffix.lower() not in (".pcd", ".ply") and not arguments.show:
        raise SettingsError(
            f"{arguments.input} alone is not a frame: give a depth image after it, "
            "or a .pcd or .ply file, or --show to view a map"
        )
    if arguments.intrinsics or arguments.calibration or arguments.depth_scale is not None:
        raise SettingsError("a cloud is in metres and implies its camera: leave those options out")


def _show_saved(path: Path) -> bool:
    """View a map or an earlier result. False if the file is a cloud that is yet to be labelled."""
    import numpy as np

    from semseg_ros.io.pcd import is_labelled_cloud, read_points
    from semseg_ros.io.scans import is_scan
    from semseg_ros.io.viewer import show_cloud
    from semseg_ros.scene.map_files import load_whole_map

    if path.suffix.lower() == ".ply":
        return False
    if path.suffix.lower() != ".pcd":
        semantic_map = load_whole_map(path)
        points, labels, _ = semantic_map.cloud()
        show_cloud(points, semantic_map.colors[labels], semantic_map.tracker.upright[2])
    elif is_labelled_cloud(path):
        stored, colors = read_points(path)
        up = (0.0, 0.0, 1.0) if is_scan(path) else (0.0, -1.0, 0.0)
        show_cloud(stored.astype(np.float32), colors, np.array(up))
    else:
        return False
    return True


def _read_frame(arguments: argparse.Namespace) -> Frame:
    from semseg_ros import Camera, Frame
    from semseg_ros.geometry.plausibility import check_intrinsics
    from semseg_ros.geometry.rectification import rectifier_for
    from semseg_ros.io.calibration import read_calibration
    from semseg_ros.io.image_files import read_color_and_depth

    rgb, depth = read_color_and_depth(arguments.input, arguments.depth, arguments.depth_scale)
    height, width = rgb.shape[:2]
    if arguments.calibration:
        rectifier = rectifier_for(
            read_calibration(arguments.calibration), rgb, rectified=arguments.rectified
        )
        camera = rectifier.camera
        if depth.shape == (height, width):  # Otherwise Frame names both sizes.
            rgb, depth = rectifier.undistort(rgb), rectifier.undistort(depth)
    elif arguments.intrinsics:
        camera = Camera(*arguments.intrinsics)
        check_intrinsics(camera, width, height)
    elif 3 * width == 4 * height:
        focal = _KINECT_FOCAL_LENGTH * width / 640
        camera = Camera(focal, focal, (width - 1) / 2, (height - 1) / 2)
        print(f"camera   a Kinect's is assumed (f {focal:g}); --calibration gives yours")
    else:
        raise SettingsError(
            f"the image is {width}x{height}, so its camera is no Kinect and cannot be guessed: "
            "give --calibration FILE or --intrinsics FX FY CX CY"
        )
    return Frame(rgb, depth, camera, camera_height=arguments.camera_height)


def _write(result: Segmentation, paths: list[Path], boxes: bool) -> None:
    from semseg_ros.io.image_files import write_image
    from semseg_ros.io.pcd import write_labelled_cloud
    from semseg_ros.render.named_boxes import with_boxes
    from semseg_ros.render.overlay import overlay, with_legend

    picture = overlay(result.frame.rgb, result.labels, result.colors)
    if boxes:
        picture = with_boxes(picture, result.objects(), result.frame.camera, result.colors)
    write_image(paths[0], result.labels)
    write_image(paths[1], with_legend(picture, result.labels, result.classes, result.colors))
    write_labelled_cloud(paths[2], result.points, result.labels, result.confidence, result.colors)
