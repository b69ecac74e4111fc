"""Biovision hierarchy files."""

import re
from pathlib import Path

import numpy as np

from shellsplat.core import rotations
from shellsplat.core.files import check_size, reading
from shellsplat.motion.capture import Capture
from shellsplat.motion.motion import check_frames

_MOST_JOINTS = 2000
_STATEMENT = re.compile(
    r"(?:ROOT|JOINT)\s++([^{}]{0,500}+)\{|(End\s++Site)\s*+\{|OFFSET((?:\s++\S{1,99}+){3})"
    r"|CHANNELS\s++\d+((?:\s++[xyz](?:position|rotation))*)|(\})",
    re.I,
)
_HEADER = re.compile(r"\bMOTION\s++Frames\s*:\s*(\d+)\s+Frame\s+Time\s*:\s*(\S+)", re.I)


def read_bvh(path: Path) -> Capture:
    with reading(path, "a BVH motion"):
        check_size(path.stat().st_size, 256)
        text = path.read_text("utf-8-sig", "replace")
        if (header := _HEADER.search(text)) is None:
            raise ValueError("it has no MOTION section with Frames and Frame Time")
        names, parents, offsets, channels = _hierarchy(text[: header.start()])
        frames, values = check_frames(int(header[1])), np.fromstring(text[header.end() :], sep=" ")
        if len(values) != (wanted := frames * sum(map(len, channels))):
            raise ValueError(f"its {frames} frames need {wanted} numbers, and it has {len(values)}")
        if not 0 < float(header[2]) < 10:
            raise ValueError(f"its frame time is {header[2]} seconds")
        columns = iter(np.asarray_chkfinite(values).reshape(frames, -1).T)

    rest, positions = np.zeros((len(names), 3)), np.zeros((len(names), frames, 3))
    turns = np.tile(rotations.IDENTITY, (len(names), frames, 1))
    for joint, parent in enumerate(parents):
        # A root's parent is the last joint, which is still at the origin and unturned.
        offset, turn = np.tile(offsets[joint], (frames, 1)), turns[parent]
        for channel in channels[joint]:
            if channel.endswith("position"):
                offset[:, "xyz".index(channel[0])] = next(columns)
            else:
                turn = rotations.multiply(turn, rotations.about("xyz".index(channel[0]), next(columns)))
        positions[joint] = positions[parent] + rotations.rotate(turns[parent], offset)
        rest[joint], turns[joint] = rest[parent] + offsets[joint], turn
    fps = round(1 / float(header[2]), 2)
    return Capture(path.stem, names, np.array(parents), rest, turns.swapaxes(0, 1), positions.swapaxes(0, 1), fps)


def _hierarchy(text: str) -> tuple[tuple[str, ...], list[int], list[np.ndarray], list[list[str]]]:
    names, parents, offsets, open_joints = [], [], [], [-1]
    channels: list[list[str]] = []
    for found in _STATEMENT.finditer(text):
        name, end_site, offset, listed, _ = found.groups()
        if name is not None or end_site:
            names.append((name or "End Site").strip())
            parents.append(open_joints[-1])
            offsets.append(np.zeros(3))
            channels.append([])
            open_joints.append(len(names) - 1)
            if len(names) > _MOST_JOINTS:
                break
        elif len(open_joints) == 1:
            raise ValueError(f"it has {found[0].split()[0]} outside any joint")
        elif offset:
            offsets[open_joints[-1]] = np.asarray_chkfinite(offset.replace("}", "").split(), float).reshape(3)
            if offset.endswith("}"):
                open_joints.pop()
        elif listed is not None:
            channels[open_joints[-1]] = listed.lower().split()
        else:
            open_joints.pop()
    if len(open_joints) != 1 or not 0 < len(names) <= _MOST_JOINTS:
        raise ValueError(f"its hierarchy is not a closed tree of 1 to {_MOST_JOINTS} joints")
    return tuple(names), parents, offsets, channels
