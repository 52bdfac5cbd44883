import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation
from support.messages import OPTICAL, START, positions, read_cloud

from semseg_ros import Segmentation
from semseg_ros.common.resources import config_folder
from semseg_ros.geometry.transforms import SAME_AXES
from semseg_ros.messages import markers
from semseg_ros.messages.cdr import deserialize, stamp_of
from semseg_ros.render.palette import NYU13
from semseg_ros.render.room import Room
from semseg_ros.scene.obstacles.blind_zone import LOWEST_VOXEL
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.outputs import Outputs


def read(result, topic, **parameters):
    settings = StreamSettings(**parameters)
    content = Outputs(settings, result, START, OPTICAL, SAME_AXES).pack(topic)
    return deserialize(content, topics.outputs(settings)[topic])


def xyz(value):
    return np.array([value.x, value.y, value.z])


def turn(pose):
    return Rotation.from_quat([*xyz(pose.orientation), pose.orientation.w])


def test_every_point_of_the_cloud_is_an_input_pixel(view):
    message = read(view.truth(), topics.CLOUD, stride=3)
    cloud = read_cloud(message)
    assert cloud.dtype.names == ("x", "y", "z", "rgb", "label", "confidence")
    assert (cloud.dtype["label"], message.point_step, message.row_step) == ("<u4", 24, 24 * 107)
    assert (stamp_of(message), message.header.frame_id, message.is_dense) == (START, OPTICAL, False)
    assert np.array_equal(positions(cloud), view.frame.points()[::3, ::3], equal_nan=True)
    assert np.array_equal(cloud["label"], view.labels[::3, ::3])
    packed = view.frame.rgb[::3, ::3].astype(int) @ [1 << 16, 1 << 8, 1]
    assert np.array_equal(cloud["rgb"].copy().view("<u4"), packed)


def test_points_beyond_the_range_become_holes(view):
    cloud = read_cloud(read(view.truth(), topics.CLOUD, max_range=3))
    far = ~(np.linalg.norm(view.frame.points(2), axis=2) <= 3)
    assert 0.1 < far.mean() < 0.9
    assert np.array_equal(np.isnan(cloud["x"]), far)
    assert (cloud["label"][far] == 255).all()
    assert not cloud["confidence"][far].any()


def test_the_images_and_their_camera_match_the_cloud_pixel_for_pixel(view):
    truth = view.truth()
    result = Segmentation(
        truth.frame, truth.ground, NYU13, truth.colors, truth.rows, truth.table * 0.8
    )
    cloud = read_cloud(read(result, topics.CLOUD))
    labels, confidence, info, overlay = (
        read(result, topic)
        for topic in (topics.LABELS, topics.CONFIDENCE, topics.CAMERA_INFO, topics.OVERLAY)
    )
    assert (labels.encoding, labels.height, labels.width) == ("mono8", info.height, info.width)
    assert np.array_equal(labels.data.reshape(cloud.shape), cloud["label"])
    assert np.array_equal(confidence.data, np.where(labels.data == 255, 0, 204))
    u, v, w = info.k.reshape(3, 3) @ positions(cloud)[100, 30]
    assert (u / w, v / w) == pytest.approx((30, 100), abs=1e-3)
    assert (overlay.encoding, overlay.width, overlay.height) == ("rgb8", 320, 240)


def test_a_group_holds_the_points_of_its_classes(view):
    message = read(
        view.truth(), "semantic_cloud/static", class_groups={"static": ["Wall", "floor"]}
    )
    cloud = read_cloud(read(view.truth(), topics.CLOUD))
    members = cloud[np.isin(cloud["label"], [NYU13.index("wall"), NYU13.index("floor")])]
    assert (message.height, message.is_dense) == (1, True)
    assert read_cloud(message).tobytes() == members.tobytes()


def test_obstacles_are_all_but_floor_and_ceiling(view):
    obstacles = read_cloud(read(view.truth(), topics.OBSTACLES))
    free = [NYU13.index("floor"), NYU13.index("ceiling"), 255]
    assert not np.isin(obstacles["label"], free).any()
    # Away from the upper edge of the view, only the lowest centimetres of things are left out.
    camera, edge = view.frame.camera, 30
    rows = camera.fy * obstacles["y"] / obstacles["z"] + camera.cy
    things = np.isin(view.labels[edge:], free, invert=True)
    assert np.sum(rows > edge - 0.5) == pytest.approx(things.sum() / 4, 0.02)


def test_clearing_has_bare_points_and_shortens_those_beyond_the_range(view):
    message = read(view.truth(), topics.CLEARING, max_range=3)
    assert ([field.name for field in message.fields], message.is_dense) == (["x", "y", "z"], True)
    ranges = np.linalg.norm(positions(read_cloud(message)), axis=2)
    assert ranges.size > 0.99 * 160 * 120
    assert np.percentile(ranges, [80, 100]) == pytest.approx(3, abs=1e-4)


def test_markers_clear_the_last_view_and_draw_each_class(view):
    names = ['="a", <b>', *NYU13[1:]]
    labels = np.where(view.labels == NYU13.index("wall"), 0, view.labels).astype(np.uint8)
    result = Segmentation.from_labels(view.frame, view.ground, names, view.truth().colors, labels)
    clear, *drawn = read(result, topics.MARKERS).markers
    assert clear.action == clear.DELETEALL
    by_key = {(each.ns, each.id): each for each in drawn}
    assert len(by_key) == len(drawn)
    assert by_key[names[0], markers.NAME_ID].text == names[0]
    floor = by_key["floor", markers.CUBES_ID]
    assert (floor.type, floor.scale.x, floor.scale.z) == (floor.CUBE_LIST, 0.15, 0.15)
    assert np.allclose(
        [floor.color.r, floor.color.a], [result.colors[NYU13.index("floor"), 0] / 255, 1]
    )
    centers = turn(floor.pose).apply([xyz(point) for point in floor.points])
    assert np.abs(centers @ view.ground.up + view.ground.height).max() < 0.08
    chairs = [each for each in result.objects() if each.name == "chair"]
    boxes = by_key["chair", markers.BOXES_ID]
    ends = turn(boxes.pose).apply([xyz(point) for point in boxes.points]).reshape(-1, 24, 3)
    assert np.allclose(ends.mean(axis=1), [each.center for each in chairs], atol=1e-4)


def test_cubes_grow_until_there_are_few_enough(view):
    drawn = read(view.truth(), topics.MARKERS, marker_size=0.02).markers
    cubes = [each for each in drawn if each.type == each.CUBE_LIST]
    assert 1000 < sum(len(each.points) for each in cubes) <= markers.MAX_CUBES


def test_detections_are_the_objects():
    view = Room().render(size=(320, 240))
    result = view.truth()
    detections = read(result, topics.OBJECTS).detections
    assert len(detections) > 2
    for detection, each in zip(detections, result.objects(), strict=True):
        assert (detection.id, detection.results[0].hypothesis.class_id) == (str(each.id), each.name)
        assert np.allclose(xyz(detection.bbox.center.position), each.center)
        assert np.allclose(xyz(detection.bbox.size), each.size)
        assert np.allclose(turn(detection.bbox.center).as_matrix(), each.rotation, atol=1e-5)


def costmap_layer(file, name, costmap="local_costmap"):
    content = yaml.safe_load((config_folder() / file).read_text())
    parameters = content[costmap][costmap]["ros__parameters"]
    assert "plugins" not in parameters, "that list would replace the user's own"
    return parameters[name]


def test_the_costmaps_mark_from_obstacles_and_clear_down_to_the_floor():
    layer = costmap_layer("nav2_costmap.yaml", "semantic_obstacle_layer")
    assert layer == costmap_layer("nav2_costmap.yaml", "semantic_obstacle_layer", "global_costmap")
    marks, clears = (layer[source] for source in layer["observation_sources"].split())
    assert (marks["topic"], marks["clearing"]) == (f"/{topics.OBSTACLES}", False)
    assert (clears["topic"], clears["marking"]) == (f"/{topics.CLEARING}", False)
    assert marks["expected_update_rate"] == clears["expected_update_rate"] > 0
    assert all(
        each["min_obstacle_height"] < 0 < each["max_obstacle_height"]
        for each in (layer, marks, clears)
    )
    assert (
        layer["origin_z"] + layer["z_voxels"] * layer["z_resolution"] > layer["max_obstacle_height"]
    )
    assert 0.1 < layer["origin_z"] + layer["z_resolution"] < LOWEST_VOXEL


def test_the_semantic_layer_names_every_class_and_only_our_topics():
    source = costmap_layer("nav2_semantic_layer.yaml", "semantic_class_layer")["camera"]
    named = [name for kind in source["class_types"] for name in source[kind]["classes"]]
    assert sorted(named) == sorted(NYU13)
    used = {topic[1:] for key, topic in source.items() if key.endswith("_topic")}
    assert used == {topics.CLOUD, topics.LABELS, topics.CONFIDENCE, topics.LABEL_INFO}


def test_a_detection_names_its_support():
    view = Room().render(size=(320, 240))
    detections = read(view.truth(), topics.OBJECTS).detections
    by_name = {found.results[0].hypothesis.class_id: found for found in detections}
    table, box = by_name["table"], by_name["object"]
    assert table.results[1].hypothesis.class_id == "on:floor"
    support = box.results[1]
    assert (support.hypothesis.class_id, support.hypothesis.score) == (f"on:table:{table.id}", 0)
    height = xyz(support.pose.pose.position) @ view.ground.up + view.ground.height
    assert height == pytest.approx(0.75, abs=0.03)
    assert len(by_name["decoration"].results) == 1


def test_the_overlay_can_draw_boxes_around_the_objects():
    view = Room().render(size=(320, 240))
    plain, boxed = (
        np.reshape(read(view.truth(), topics.OVERLAY, overlay_boxes=boxes).data, (240, 320, 3))
        for boxes in (False, True)
    )
    is_drawn = (plain != boxed).any(axis=2)
    assert 0.02 < is_drawn.mean() < 0.3
    rows, columns = np.nonzero(view.labels == NYU13.index("decoration"))
    assert is_drawn[rows.min() - 10 : rows.min(), columns.min() : columns.max()].mean() > 0.2
    assert not is_drawn[round(rows.mean()), round(columns.mean())]
