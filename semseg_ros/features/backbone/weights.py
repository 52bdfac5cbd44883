"""Finding, downloading and checking the backbone's weights."""

import hashlib
from pathlib import Path

from semseg_ros.common.array_types import Float64Array
from semseg_ros.common.files import user_path
from semseg_ros.errors import ModelError

REPOSITORY = "facebook/dinov2-small"
FILE_NAME = "model.safetensors"
PUBLISHED_SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
MAX_BYTES = 200_000_000

# The network's shape.
BLOCKS = 12
WIDTH = 384  # Channels of a token.
HEADS = 6  # Of attention.
PATCH = 14  # Pixels a side.

_DOWNLOAD = f"hf download {REPOSITORY} {FILE_NAME}"
_OFFLINE_FIX = (
    f"run `{_DOWNLOAD} --local-dir dinov2-small` on a machine that is online, copy that folder "
    "here and give it as `backbone`"
)


class Weights:
    """A safetensors file with the expected hash, from `folder` or else from Hugging Face."""

    def __init__(self, folder: str | Path | None, sha256: str) -> None:
        self.path = _in_folder(user_path(folder)) if folder else _from_hub()
        found = _sha256(self.path)
        if found != sha256.lower():
            fix = _OFFLINE_FIX if folder else f"run `{_DOWNLOAD} --force-download`"
            raise ModelError(
                f"{self.path} has the sha256 {found}, but the model needs weights with {sha256}: "
                f"the file is damaged or of another network; {fix}"
            )
        self.sha256 = found

    def __getitem__(self, name: str) -> Float64Array:
        """A tensor, by its name in `transformers`."""
        from safetensors import safe_open

        with safe_open(self.path, "numpy") as tensors:
            return tensors.get_tensor(name).astype(float)


def _in_folder(folder: Path) -> Path:
    return folder if folder.suffix == ".safetensors" else folder / FILE_NAME


def _from_hub() -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # hf_hub_download contacts the hub even when it has the file.
    cached = try_to_load_from_cache(REPOSITORY, FILE_NAME)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hf_hub_download(REPOSITORY, FILE_NAME))
    except Exception as error:  # The hub's HTTP client, and so its errors, vary with its version.
        raise ModelError(
            f"cannot download {REPOSITORY} ({error}): connect to the internet, or {_OFFLINE_FIX}"
        ) from error


def _sha256(path: Path) -> str:
    try:
        size = path.stat().st_size
        if size > MAX_BYTES:
            raise ModelError(
                f"{path} has {size // 10**6} MB, too much for {REPOSITORY}: {_OFFLINE_FIX}"
            )
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise ModelError(f"cannot read {path} ({error.strerror}): {_OFFLINE_FIX}") from error
