import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from semseg_ros.errors import ModelError
from semseg_ros.features.backbone import Backbone
from semseg_ros.features.backbone.weights import MAX_BYTES, SMALL, Weights

CONTENT = b"weights" * 1000
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.paths.append(self.path)
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", "1" * 40)
        self.send_header("ETag", f'"{SHA256}"')
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(CONTENT)


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.paths, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def fetch(hub, home):
    """Ask for the weights in a new process, as the hub's client reads its settings on import."""
    environment = {name: value for name, value in os.environ.items() if name[:3] != "HF_"}
    environment |= {
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HOME": str(home),
        "PYTHONPATH": os.pathsep.join(sys.path),
        "TQDM_POSITION": "-1",  # Shows the progress bar without a terminal.
        "no_proxy": "127.0.0.1",
    }
    code = f"from {Weights.__module__} import Weights; Weights(None, '{SHA256}')"
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)


def test_weights_are_downloaded_once_with_a_progress_bar(hub, tmp_path):
    first = fetch(hub, tmp_path)
    assert first.returncode == 0, first.stderr
    assert "100%" in first.stderr
    assert "/facebook/dinov2-small/resolve/main/model.safetensors" in hub.paths
    hub.paths.clear()
    assert fetch(hub, tmp_path).returncode == 0
    assert hub.paths == []


def test_a_failed_download_says_how_to_work_offline(hub, tmp_path):
    hub.status = 403
    message = fetch(hub, tmp_path).stderr.rpartition("ModelError: ")[2]
    assert message.startswith("cannot download facebook/dinov2-small")
    assert "--local-dir" in message


def test_the_file_may_be_named_in_place_of_its_folder(weights_file, small_backbone):
    assert small_backbone(folder=str(weights_file)).sha256 == small_backbone().sha256


def test_an_empty_folder_says_what_to_run(tmp_path):
    with pytest.raises(ModelError, match=r"cannot read .*model\.safetensors.*hf download"):
        Backbone(folder=tmp_path)


def test_other_weights_are_refused_with_both_hashes(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(CONTENT)
    with pytest.raises(ModelError, match=f"{SHA256}.*{SMALL.sha256}"):
        Backbone(folder=tmp_path)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "model.safetensors").open("wb") as file:
        file.truncate(2 * MAX_BYTES)
    with pytest.raises(ModelError, match="800 MB"):
        Backbone(folder=tmp_path)
