"""Input past a stated limit is refused before it costs memory."""

import json
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest

from bad_input import bvh
from conftest import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
_CAPPED = """
import contextlib, io, json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1500 << 20, 1500 << 20))
from shellsplat.cli import main
for line in sys.argv[1:]:
    with contextlib.redirect_stderr(io.StringIO()) as said:
        print(json.dumps([main(line.split()), said.getvalue()]))
"""
CAUSES = {
    "render a.npz --size 100000x100000 -o a.png": "8192",
    "render a.npz --motion walk --frames 100001 -o a.mp4": "100,000",
    "render a.npz --motion long.bvh -o a.mp4": "100,000",
    "render a.npz --motion deep.bvh -o a.mp4": "2000 joints",
    "render a.npz --motion blank.bvh -o a.mp4": "no MOTION",
    "render a.npz --motion huge.bvh -o a.mp4": "256 MiB",
    "render a.npz --motion long.npz -o a.mp4": "100,000",
    "crowd --count 100001 -o a.mp4": "100,000",
    "crowd --templates 999 -o a.mp4": "256",
    "info bomb.npz": "1 GiB",
    "info liar.npz": "liar.npz",
    "generate --model wide -o a.npz": "channel_max",
    "sheet --seeds 0-4000000000 -o a.png": "million pixels",
    "fit poster -o a.npz": "8192",
    "dataset --seeds 0-99999999 -o out": "1,000,000",
    "train poster --gaussians 1000000000 -o out": "2,000,000",
    "edit a.npz --asset top=huge.mhclo -o a.npz": "64 MiB",
    "study analyze huge.csv": "64 MiB",
}


def _chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def test_what_is_too_large_is_refused_under_a_memory_cap(avatar_file, pictures, tmp_path):
    (tmp_path / "a.npz").symlink_to(avatar_file)
    (tmp_path / "long.bvh").write_text(bvh().replace("Frames: 3", "Frames: 999999999"))
    (tmp_path / "deep.bvh").write_text("ROOT a {" * 500_000 + "}" * 500_000 + "\nMOTION\nFrames: 1\nFrame Time: 1\n")
    (tmp_path / "blank.bvh").write_text("\n" * 5_000_000)
    for suffix in ("bvh", "mhclo", "csv"):
        with (tmp_path / f"huge.{suffix}").open("wb") as file:
            file.truncate(3 << 30)
    np.savez_compressed(tmp_path / "long.npz", poses=np.zeros((100_001, 72), "f2"))
    with zipfile.ZipFile(tmp_path / "bomb.npz", "w") as archive:
        archive.writestr("means.npy", "")
        archive.filelist[0].file_size = 3 << 30
    with zipfile.ZipFile(tmp_path / "liar.npz", "w") as archive, archive.open("format_version.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**11,)})
    for name in ("wide", "poster"):
        (tmp_path / name).mkdir()
    described = json.loads((ROOT / "tests/data/version1/model/model.json").read_bytes())
    described["network"]["channel_max"] = 10**6
    (tmp_path / "wide" / "model.json").write_text(json.dumps(described))
    entry = json.loads((pictures / "labels.json").read_bytes())["images"][0] | {"image": "a.png"}
    (tmp_path / "poster" / "labels.json").write_text(json.dumps({"images": [entry]}))
    header = _chunk(b"IHDR", struct.pack(">IIBBBBB", 60_000, 60_000, 8, 6, 0, 0, 0))
    (tmp_path / "poster" / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + _chunk(b"IDAT", b""))

    command = [sys.executable, "-c", _CAPPED, *CAUSES]
    replies = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    for (line, cause), (status, said) in zip(CAUSES.items(), map(json.loads, replies), strict=True):
        assert (status, len(said.splitlines()), cause in said) == (1, 1, True), (line, said)
