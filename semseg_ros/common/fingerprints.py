"""Hashes of the package's own source, which keep its caches from going stale."""

import hashlib
import re
from functools import cache
from pathlib import Path

# ruff allows no relative imports, so this finds every module of ours that a file depends on.
_IMPORT = re.compile(rb"^\s*from (semseg_ros[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_ROOT = Path(__file__).parents[2]


@cache
def source_fingerprint(module: str) -> str:
    """A hash of the source of `module` and of all ours that it imports, however indirectly."""
    digests: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in digests:
            digests[name], imports = _scan(name)
            waiting += imports
    return hashlib.sha256(b"".join(digests[name] for name in sorted(digests))).hexdigest()


@cache
def _scan(module: str) -> tuple[bytes, list[str]]:
    """The hash of a module's file, and the names that it imports, each of which may be a module."""
    stem = _ROOT.joinpath(*module.split("."))
    for path in (stem.with_suffix(".py"), stem / "__init__.py"):
        if path.is_file():
            source = path.read_bytes()
            return hashlib.sha256(source).digest(), _imports(source)
    return b"", []


def _imports(source: bytes) -> list[str]:
    imports = []
    for module, names in _IMPORT.findall(source):
        imports.append(module.decode())
        if _ROOT.joinpath(*module.decode().split(".")).is_dir():
            imports += [f"{module.decode()}.{name}" for name in re.findall(r"\w+", names.decode())]
    return imports
