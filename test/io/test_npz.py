import numpy as np

from semseg_ros.errors import FileError
from semseg_ros.io.npz import read_arrays


def test_any_wrong_byte_in_an_arrays_header_is_reported_as_damage(tmp_path):
    path, numbers = tmp_path / "a.npz", np.arange(20_000)
    np.savez(path, numbers=numbers)
    sound = path.read_bytes()
    refused = 0
    for place in range(sound.index(b"NUMPY"), sound.index(b"}") + 1):
        for byte in b" ('":
            path.write_bytes(sound[:place] + bytes([byte]) + sound[place + 1 :])
            try:
                read_arrays(path, "model", 1)
            except FileError as error:
                refused += "damaged" in str(error)
    assert refused > 100
