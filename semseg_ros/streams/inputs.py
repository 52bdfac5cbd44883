"""Where incoming messages are kept until a colour and a depth image make a pair."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from semseg_ros.common.files import user_path
from semseg_ros.errors import SemsegError, StreamError
from semseg_ros.geometry.rectification import Calibration
from semseg_ros.geometry.transforms import SAME_AXES
from semseg_ros.io.calibration import read_calibration
from semseg_ros.messages.camera_info import calibration_of
from semseg_ros.messages.cdr import SECOND, Bytes, Message, deserialize, frame_of, stamp_of
from semseg_ros.streams.camera_tf import CameraTf
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.diagnostics import Diagnostics
from semseg_ros.streams.synchronizer import MAX_WAITING, ApproximateTimeSynchronizer
from semseg_ros.streams.tf_buffer import TransformBuffer

FILE_PARAMETERS = {topics.RGB_INFO: "calibration", topics.DEPTH_INFO: "depth_calibration"}
MAX_WAITING_IN_A_BAG = 150  # images, so that one stream may be recorded 5 s after the other
MAX_OPTICAL_FRAMES = 100


@dataclass(frozen=True, eq=False)
class MessagePair:
    """The messages of one frame, not yet decoded. A coloured cloud is both `rgb` and `depth`."""

    rgb: Message
    depth: Message
    arrival: float = field(default_factory=time.monotonic)

    @property
    def stamp(self) -> int:
        return stamp_of(self.depth) or stamp_of(self.rgb)


class Inputs:
    """Takes the bytes of each input message. It only stores and pairs, so it is quick.

    `names` holds the real topic of each input, for errors.
    """

    def __init__(
        self, settings: StreamSettings, names: Mapping[str, str], diagnostics: Diagnostics
    ) -> None:
        self._max_waiting = MAX_WAITING
        self._diagnostics = diagnostics
        self.use_camera(settings, names)
        self.forget_transforms()

    def use_camera(self, settings: StreamSettings, names: Mapping[str, str]) -> None:
        """Start afresh with a camera on these topics."""
        self.settings = settings
        self.names = {name: names.get(name, name) for name in topics.CAMERA}
        self._kinds = topics.inputs(settings)
        self._synchronizer: ApproximateTimeSynchronizer[Message] = ApproximateTimeSynchronizer(
            round(settings.max_skew * SECOND), self._max_waiting
        )
        self._unpaired = 0
        self._infos: dict[str, Message] = {}
        self._refusals: dict[str, str] = {}
        self._last_info: dict[str, tuple[object, ...]] = {}
        self.calibrations: dict[str, Calibration] = {
            info: read_calibration(user_path(path), self.names[image])
            for image, info in topics.INFO_OF.items()
            if (path := getattr(settings, FILE_PARAMETERS[info]))
        }

    def expect_a_bag(self, names: Mapping[str, str]) -> None:
        """A recorder may store one stream seconds after the other. `names` are the bag's topics."""
        self._max_waiting = MAX_WAITING_IN_A_BAG
        self.use_camera(self.settings, names)

    def forget_transforms(self) -> None:
        self.transforms = TransformBuffer(self.settings.tf_tolerance)
        self.optical_frames: frozenset[str] = frozenset()  # those in TF that are named so

    def add(self, name: str, content: Bytes) -> list[MessagePair]:
        """The pairs that a message of the input `name` completes. Bad ones are reported."""
        if name not in self._kinds:
            return []
        try:
            message = deserialize(content, self._kinds[name])
            if name in topics.PICTURES:
                return self._add_picture(name, message)
            if name in FILE_PARAMETERS:
                self._add_info(name, message)
            else:
                self._add_transforms(message, static=name == topics.TF_STATIC)
        except SemsegError as error:
            if name == topics.DEPTH_INFO and self.settings.registration == "off":
                return []  # Colour's serves then.
            self._diagnostics.problem(name, f"{self.names.get(name, name)}: {error}")
            if name in FILE_PARAMETERS:
                self._refusals[name] = str(error)
        return []

    def flush(self) -> list[MessagePair]:
        """The last pairs of a stream that has ended."""
        return [MessagePair(*pair) for pair in self._synchronizer.flush()]

    def calibration(self, name: str) -> Calibration:
        """The one from a file, or else from the latest valid CameraInfo of the input `name`."""
        if name not in self.calibrations:
            raise StreamError(
                f"no valid CameraInfo on {self.names[name]} "
                f"({self._refusals.get(name, 'none has arrived')}): check that topic, or set the "
                f"parameter {FILE_PARAMETERS[name]} to a calibration file"
            )
        return self.calibrations[name]

    def frame_id(self, pair: MessagePair) -> str:
        """The colour camera's frame; empty if nothing names it."""
        messages = (pair.rgb, self._infos.get(topics.RGB_INFO), pair.depth)
        named = (frame_of(message) for message in messages if message is not None)
        return self.settings.optical_frame or next(filter(None, named), "")

    def lags(self, pair: MessagePair) -> bool:
        """Whether the CameraInfo or the TF that belongs to a pair may still be on its way."""
        for name, image in ((topics.RGB_INFO, pair.rgb), (topics.DEPTH_INFO, pair.depth)):
            known = self.calibrations.get(name)
            if known is None:
                if name == topics.RGB_INFO and name in self._kinds:
                    return True
            elif known.width and getattr(image, "width", known.width) != known.width:
                return True  # The image has changed its size.
        frame_id = self.frame_id(pair)
        targets = filter(None, (self.settings.base_frame, self.settings.map_frame))
        return any(self.transforms.lags(target, frame_id, pair.stamp) for target in targets)

    def has_transforms(self, pair: MessagePair) -> bool:
        """Whether TF knows all that will be asked of it for a pair."""
        settings = self.settings
        camera = CameraTf(self.transforms, self.frame_id(pair), SAME_AXES, pair.stamp)

        def reaches(target: str) -> bool:
            return not target or camera.pose_in(target)[0] is not None

        has_base = reaches(settings.base_frame) or reaches("base_link")
        return has_base and reaches(settings.map_frame) and reaches(frame_of(pair.depth))

    def _add_transforms(self, message: Message, *, static: bool) -> None:
        children = {stamped.child_frame_id.lstrip("/") for stamped in message.transforms}
        if len(self.optical_frames) < MAX_OPTICAL_FRAMES:
            self.optical_frames |= {name for name in children if "optical" in name.lower()}
        self.transforms.add(message, static=static)

    def _add_picture(self, name: str, message: Message) -> list[MessagePair]:
        self._diagnostics.count(f"{name} received")
        if name == topics.POINTS:
            return [MessagePair(message, message)]
        stream = 0 if name == topics.RGB else 1
        pairs = self._synchronizer.add(stream, stamp_of(message), message)
        self._unpaired = 0 if pairs else self._unpaired + 1
        skew = self._synchronizer.skew() / SECOND
        if self._unpaired > self._max_waiting and skew > self.settings.max_skew:
            raise StreamError(
                f"no pairs, as the newest colour and depth stamps are {skew:.2f} s apart: check "
                "that both arrive and share a clock, or raise max_skew"
            )
        return [MessagePair(*pair) for pair in pairs]

    def _add_info(self, name: str, info: Message) -> None:
        # Drivers repeat the same numbers with every image.
        numbers = (array.tobytes() for array in (info.k, info.d, info.p))
        sizes = (info.width, info.height, info.binning_x, info.binning_y, info.roi)
        content = (*numbers, *sizes, info.distortion_model)
        if content != self._last_info.get(name):
            self.calibrations[name] = calibration_of(info)
            self._last_info[name] = content
        self._infos[name] = info
