"""The base of every group of settings that a recipe or a model file holds."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from semseg_ros.errors import SettingsError

Self = TypeVar("Self", bound="Settings")


class Settings(BaseModel):
    """Frozen, range-checked values. Unknown names are refused; letter case is ignored."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _fold_names(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        return {str(name).strip().lower(): value for name, value in values.items()}

    @classmethod
    def parse(cls: type[Self], values: Any, source: object) -> Self:
        """Settings from plain data. Errors name `source`, the setting and the value seen."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = []
            for problem in error.errors()[:5]:
                name = ".".join(map(str, problem["loc"])) or "settings"
                plain = isinstance(problem["input"], str | int | float)
                seen = f" (got {problem['input']!r:.60})" if plain else ""
                problems.append(f"{name}: {problem['msg']}{seen}")
            raise SettingsError(f"{source}: {'; '.join(problems)}") from None
