import shutil
from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

NAME = "semseg_ros"
MANIFEST = ElementTree.parse("package.xml")
DINO = ["huggingface_hub>=0.34", "onnx>=1.14", "onnxruntime>=1.17", "safetensors"]


class BuildWithShippedFiles(build_py):
    """Puts models/ and config/ where common/resources.py finds them without a ROS index."""

    def run(self):
        super().run()
        for folder in ("models", "config"):
            target = Path(self.build_lib, NAME, "shipped", folder)
            shutil.rmtree(target, ignore_errors=True)
            shutil.copytree(folder, target)


def shared(*folders):
    files = [path for folder in folders for path in sorted(Path(folder).rglob("*.*"))]
    return [(f"share/{NAME}/{path.parent}", [str(path)]) for path in files if path.suffix != ".pyc"]


setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml", "resource/path.dsv"]),
        *shared("launch", "config"),
    ],
    cmdclass={"build_py": BuildWithShippedFiles},
    install_requires=[
        'backports.zstd; python_version < "3.14"',
        # numba fails to import beside an older one, such as Ubuntu 24.04's, which colcon brings.
        "coverage>=7.6.1",
        "h5py",
        "joblib>=1.3",
        "matplotlib",
        # 0.58.0 installs beside NumPy 1.21, then refuses to run. The cap is the newest release
        # that was tested, as common/kernel_cache.py and crf/lanes.py use numba's internals.
        "numba>=0.57,!=0.58.0,<0.69",
        "numpy>=1.21",
        "opencv-python-headless>=4.5",
        "pillow>=9",
        "platformdirs",
        "pydantic>=2",
        "pyyaml",
        "rosbags>=0.11",
        "scipy",
        "threadpoolctl>=3",
        "tqdm",
    ],
    extras_require={
        "dino": DINO,
        "open3d": ["open3d"],
        "test": [
            *DINO,
            "hypothesis",
            "import-linter>=2.6",
            "mypy",
            "psutil",
            "pydensecrf2",
            "pytest>=7",
            "ruff",
            "types-PyYAML",
            "types-tqdm",
            "wheel",
        ],
    },
    entry_points={
        "console_scripts": [
            "semseg = semseg_ros.cli:main",
            "semseg_node = semseg_ros.node.main:main",
            "semseg_replay = semseg_ros.node.replay:main",
        ]
    },
)
