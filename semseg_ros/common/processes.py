"""Starting one of our modules as a process of its own."""

from __future__ import annotations

import os
import subprocess
import sys
from typing import Any


def run_module(name: str, *arguments: str, **options: Any) -> subprocess.Popen[bytes]:
    """It imports from where this process does. `options` are those of `subprocess.Popen`."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen([sys.executable, "-m", name, *arguments], env=environment, **options)
