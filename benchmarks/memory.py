"""The backend's memory over a long session."""

import json
import subprocess
import sys
from pathlib import Path

import shellsplat
from benchmarks.timing import SEEDS, megabytes, report


def measure(folder: Path, _: str | None) -> None:
    """A thousand requests: 100 each of generating and drawing new people and redressing, and 700 small ones."""
    shellsplat.load_model().generate(SEEDS[1]).save(folder / "b.npz")
    made = str(folder / "made")
    source = {"file": f"{made}.source.npz"}
    donor = {"file": str(folder / "b.npz")}
    pipes = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-m", "shellsplat.server"], stdin=pipes, stdout=pipes, text=True) as server:
        assert server.stdin and server.stdout
        for turn in range(100):
            requests = [
                ("generate", {"output": made, "model": "", "seed": SEEDS[0] + turn}),
                ("thumbnail", {"path": f"{made}.png", "model": "", "seed": SEEDS[0] + turn, "truncation": 0.7}),
                ("redress", {"output": made, "source": source, "donor": donor, "region": "upper"}),
                *[("motion", {"output": f"{made}.npz", "source": "walk", "scene_fps": 24})] * 7,
            ]
            for call, arguments in requests:
                print(json.dumps({"id": 0, "call": call, "arguments": arguments}), file=server.stdin, flush=True)
                assert "result" in json.loads(server.stdout.readline())
            if turn + 1 in (1, 20, 60, 100):
                report(f"Backend's peak memory after {10 * (turn + 1):,} requests", megabytes(server.pid), unit="MB")
