"""The part of a recipe that says which cameras a model is trained for."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field, model_validator

from semseg_ros.common.settings import Settings

Share = Annotated[float, Field(ge=0, le=1)]


class Augmentation(Settings):
    """The share of a frame's variants that gets each change."""

    low_camera: Share = 0.25
    wide_lens: Share = 0.1
    motion_blur: Share = 0.1
    dim_light: Share = 0.1
    # A variant has the depth of at most one kind of camera.
    structured_light: Share = 0.2
    stereo: Share = 0.35
    time_of_flight: Share = 0.1

    @model_validator(mode="after")
    def _check_sensors(self) -> Augmentation:
        if round(self.structured_light + self.stereo + self.time_of_flight, 6) > 1:
            raise ValueError("structured_light, stereo and time_of_flight add up to more than 1")
        return self
