"""Biovision hierarchy files."""

import re
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import numpy as np

from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.files import check_size, reading
from shellsplat.motion.bone_names import END_SITE
from shellsplat.motion.capture import Capture
from shellsplat.motion.motion import check_frames

_MAX_JOINTS = 2000
_MAX_MEBIBYTES = 256
_MAX_FRAME_SECONDS = 10
_STATEMENT = re.compile(
    r"(?:ROOT|JOINT)\s++([^{}]{0,500}+)\{|(End\s++Site)[^{}\n]{0,500}+\s*+\{|OFFSET((?:\s++\S{1,99}+){3})"
    r"|CHANNELS\s++\d+((?:\s++[xyz](?:position|rotation))*)|(\})",
    re.I,
)
_HEADER = re.compile(r"\bMOTION\s++Frames\s*:\s*(\d+)\s+Frame\s+Time\s*:\s*(\S+)", re.I)


@dataclass
class _Joint:
    name: str
    parent: int
    offset: Array = field(default_factory=lambda: np.zeros(3))
    channels: list[str] = field(default_factory=list)


def read_bvh(path: Path) -> Capture:
    with reading(path, "a BVH motion"):
        check_size(path.stat().st_size, _MAX_MEBIBYTES)
        text = path.read_text("utf-8-sig", "replace")
        if (header := _HEADER.search(text)) is None:
            if "\0" in text:
                raise ValueError("it is UTF-16 or not text at all; save it as UTF-8")
            raise ValueError("it has no MOTION section with Frames and Frame Time")
        joints = _hierarchy(text[: header.start()])
        rows = _rows(text[header.end() :], check_frames(int(header[1])), sum(len(joint.channels) for joint in joints))
        frame_seconds = float(header[2])
        if not 0 < frame_seconds < _MAX_FRAME_SECONDS:
            raise ValueError(f"its frame time is {header[2]} seconds")
    return _forward_kinematics(path.stem, joints, rows, round(1 / frame_seconds, 2))


def _rows(text: str, frames: int, width: int) -> Array:
    """Rokoko and others write more rows than they declare. Each is then a line of its own."""
    values = np.asarray_chkfinite(np.fromstring(text, sep=" "))
    if len(values) > frames * width:
        lines = sum(1 for line in text.splitlines() if line.strip())
        frames = check_frames(lines) if len(values) == lines * width else frames
    if len(values) != frames * width:
        raise ValueError(f"its {frames} frames need {frames * width} numbers, and it has {len(values)}")
    return values.reshape(frames, width)


def _forward_kinematics(name: str, joints: list[_Joint], rows: Array, fps: float) -> Capture:
    columns = iter(rows.T)
    rest = np.zeros((len(joints), 3))
    positions = np.zeros((len(joints), len(rows), 3))
    quats = np.tile(rotations.IDENTITY, (len(joints), len(rows), 1))
    for index, joint in enumerate(joints):
        # A root's parent is the last joint, which is still at the origin and unrotated.
        offset = np.tile(joint.offset, (len(rows), 1))
        quat = quats[joint.parent]
        for channel in joint.channels:
            axis = "xyz".index(channel[0])
            if channel.endswith("position"):
                offset[:, axis] = next(columns)
            else:
                quat = rotations.multiply(quat, rotations.about(axis, next(columns)))
        positions[index] = positions[joint.parent] + rotations.rotate(quats[joint.parent], offset)
        rest[index] = rest[joint.parent] + joint.offset
        quats[index] = quat
    names = _distinct([joint.name for joint in joints])
    parents = np.array([joint.parent for joint in joints])
    return Capture(name, names, parents, rest, quats.swapaxes(0, 1), positions.swapaxes(0, 1), fps)


def _distinct(names: list[str]) -> tuple[str, ...]:
    """A bone map needs a name for each bone, so repeated ones are numbered as in Blender: Bone, Bone.001."""
    taken = set(names)
    numbers: dict[str, count[int]] = {}
    distinct = []
    for name in names:
        if name in numbers and not name.endswith(END_SITE):
            numbered = (f"{name}.{number:03}" for number in numbers[name])
            distinct.append(next(each for each in numbered if each not in taken))
        else:
            numbers[name] = count(1)
            distinct.append(name)
    return tuple(distinct)


def _hierarchy(text: str) -> list[_Joint]:
    joints: list[_Joint] = []
    open_joints = [-1]
    for statement in _STATEMENT.finditer(text):
        name, end_site, offset, channels, _ = statement.groups()
        if name is not None or end_site:
            parent = open_joints[-1]
            joints.append(
                _Joint(joints[parent].name + END_SITE if end_site and joints else (name or "").strip(), parent)
            )
            open_joints.append(len(joints) - 1)
            if len(joints) > _MAX_JOINTS:
                break
        elif len(open_joints) == 1:
            raise ValueError(f"it has {statement[0].split()[0]} outside any joint")
        elif offset:
            joints[open_joints[-1]].offset = np.asarray_chkfinite(offset.replace("}", "").split(), float).reshape(3)
            if offset.endswith("}"):
                open_joints.pop()
        elif channels is not None:
            joints[open_joints[-1]].channels = channels.lower().split()
        else:
            open_joints.pop()
    if len(open_joints) != 1 or not 0 < len(joints) <= _MAX_JOINTS:
        raise ValueError(f"its hierarchy is not a closed tree of 1 to {_MAX_JOINTS} joints")
    return joints
