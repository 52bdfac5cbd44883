"""Finding, downloading and checking the backbone's weights."""

import hashlib
from pathlib import Path
from typing import Literal, NamedTuple

from semseg_ros.common.array_types import Float64Array
from semseg_ros.common.files import user_path
from semseg_ros.errors import ModelError

FILE_NAME = "model.safetensors"
MAX_BYTES = 400_000_000

# The shape that both sizes share.
BLOCKS = 12
HEAD_WIDTH = 64  # Channels of one head of attention.
PATCH = 14  # Pixels a side.

_HASH_CHUNK = 2**20  # Bytes.


class Network(NamedTuple):
    """One size of DINOv2."""

    name: str
    width: int  # Channels of a token.
    sha256: str  # Of the published weights.

    @property
    def repository(self) -> str:
        return f"facebook/{self.name}"

    @property
    def download_command(self) -> str:
        return f"hf download {self.repository} {FILE_NAME}"

    @property
    def offline_fix(self) -> str:
        return (
            f"run `{self.download_command} --local-dir {self.name}` on a machine that is online, "
            "copy that folder here and give it as `backbone`"
        )


Size = Literal["small", "base"]
SMALL = Network(
    "dinov2-small", 384, "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
)
BASE = Network(
    "dinov2-base", 768, "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841"
)
NETWORKS: dict[str, Network] = {"small": SMALL, "base": BASE}


class Weights:
    """A safetensors file with the expected hash, from `folder` or else from Hugging Face."""

    def __init__(self, folder: str | Path | None, sha256: str, network: Network = SMALL) -> None:
        self.network = network
        self.path = _in_folder(user_path(folder)) if folder else _from_hub(network)
        found = _sha256(self.path, network)
        if found != sha256.lower():
            download_again = f"run `{network.download_command} --force-download`"
            raise ModelError(
                f"{self.path} has the sha256 {found}, but the model needs {network.name} with "
                f"{sha256}: the file is damaged or of another network; "
                f"{network.offline_fix if folder else download_again}"
            )
        self.sha256 = found

    def __getitem__(self, name: str) -> Float64Array:
        """A tensor, by its name in `transformers`."""
        from safetensors import safe_open

        with safe_open(self.path, "numpy") as tensors:
            return tensors.get_tensor(name).astype(float)


def _in_folder(folder: Path) -> Path:
    return folder if folder.suffix == ".safetensors" else folder / FILE_NAME


def _from_hub(network: Network) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # hf_hub_download contacts the hub even when it has the file.
    cached = try_to_load_from_cache(network.repository, FILE_NAME)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hf_hub_download(network.repository, FILE_NAME))
    except Exception as error:  # The hub's HTTP client, and so its errors, vary with its version.
        raise ModelError(
            f"cannot download {network.repository} ({error}): connect to the internet, or "
            f"{network.offline_fix}"
        ) from error


def _sha256(path: Path, network: Network) -> str:
    try:
        size = path.stat().st_size
        if size > MAX_BYTES:
            raise ModelError(
                f"{path} has {size // 10**6} MB, too much for {network.repository}: "
                f"{network.offline_fix}"
            )
        digest = hashlib.sha256()
        with path.open("rb") as file:
            while chunk := file.read(_HASH_CHUNK):
                digest.update(chunk)
        return digest.hexdigest()
    except OSError as error:
        raise ModelError(f"cannot read {path} ({error.strerror}): {network.offline_fix}") from error
