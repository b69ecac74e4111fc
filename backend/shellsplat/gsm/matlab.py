"""Reads the GSM authors' dataset.mat in a process of its own, because a damaged file can crash SciPy's parser."""

import io
import json
import subprocess
import sys


def read_labels(content: bytes) -> list[tuple[str, list[float]]]:
    """The rows of its `labels`: a name and its numbers."""
    quiet = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    done = subprocess.run([sys.executable, "-P", __file__], input=content, capture_output=True, creationflags=quiet)
    if done.returncode:
        raise ValueError("it is not a whole MATLAB file, older than version 7.3, with names and numbers in `labels`")
    return json.loads(done.stdout)


if __name__ == "__main__":
    from scipy.io import loadmat

    rows = loadmat(io.BytesIO(sys.stdin.buffer.read()), variable_names=["labels"])["labels"]
    print(json.dumps([(str(name.item()), values.astype(float).ravel().tolist()) for name, values in rows]))
