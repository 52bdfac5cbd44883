"""Zstandard, which compresses bags and some image messages."""

import shutil
import sys
from pathlib import Path

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAGIC = b"\x28\xb5\x2f\xfd"


def decompress(content: bytes | memoryview, max_bytes: int) -> bytes:
    """The first `max_bytes` of what `content` holds. Raises ValueError if it is damaged."""
    try:
        return zstd.ZstdDecompressor().decompress(content, max_bytes)
    except zstd.ZstdError as error:
        raise ValueError(str(error)) from error


def decompress_file(source: Path, target: Path) -> None:
    with zstd.open(source, "rb") as packed, target.open("wb") as plain:
        shutil.copyfileobj(packed, plain)
