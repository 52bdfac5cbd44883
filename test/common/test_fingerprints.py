import ast
from pathlib import Path

import semseg_ros
from semseg_ros.common.fingerprints import _imports


def test_the_quick_scan_finds_every_module_that_a_parser_does():
    root = Path(semseg_ros.__file__).parent
    for path in root.rglob("*.py"):
        imported = set()
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            if isinstance(node, ast.ImportFrom):
                imported |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        files = {name: root.parent / f"{name.replace('.', '/')}.py" for name in imported}
        ours = {name for name in imported if name.startswith("semseg_ros") and files[name].exists()}
        assert ours <= set(_imports(path.read_bytes())), path
