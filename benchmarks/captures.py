"""BVH files to time imports on: 25 and 250 seconds at 120 frames per second."""

from pathlib import Path

import numpy as np

from shellsplat.body.standard import STANDARD


def write_captures(folder: Path) -> None:
    def block(joint: int) -> str:
        parent = STANDARD.joints[STANDARD.parents[joint]] if joint else 0
        offset = STANDARD.joints[joint] - parent
        children = "".join(map(block, np.flatnonzero(STANDARD.parents == joint).tolist()))
        head = f"{'JOINT' if joint else 'ROOT'} {STANDARD.names[joint]}\n{{\nOFFSET {' '.join(map(str, offset))}\n"
        return f"{head}CHANNELS 3 Zrotation Xrotation Yrotation\n{children}}}\n"

    for name, frames in (("usual", 3_000), ("long", 30_000)):
        angles = 15 * np.sin(np.outer(np.arange(frames), np.linspace(0.01, 0.05, 3 * len(STANDARD.names))))
        header = f"HIERARCHY\n{block(0)}MOTION\nFrames: {frames}\nFrame Time: 0.008333"
        np.savetxt(folder / f"{name}.bvh", angles, "%.4f", header=header, comments="")
