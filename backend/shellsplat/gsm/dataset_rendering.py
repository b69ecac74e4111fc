"""`shellsplat dataset`: labelled pictures of the people that a wardrobe makes."""

import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from shellsplat.avatar.avatar import Avatar
from shellsplat.body.joints import SMPL_H
from shellsplat.body.pose import Pose
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.core.rotations import IDENTITY
from shellsplat.core.writing import write_bytes
from shellsplat.formats.images import write_image
from shellsplat.gsm.default_body import default_body
from shellsplat.gsm.labels import OURS, Label, Labels
from shellsplat.motion.builtin import built_in
from shellsplat.motion.presets import POSES
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.pictures import render

_STILLS = ("relaxed", "at_ease", "hands_on_hips")
_MOTIONS = ("walk", "walk", "idle", "jog")
_FRONTAL_SPREAD = 0.4  # radians
# Metres.
_DISTANCE = 5
_EYE_HEIGHTS = (0.8, 1.7)
_TARGET = (0, 0, 0.94)
_FRAME_WIDTH = 1  # the least that a picture shows
_FRAME_HEIGHT = 2


def write_dataset(folder: PathLike, people: Iterable[Avatar], views: int, size: tuple[int, int]) -> int:
    """Each picture has a pose and a camera of its own. Returns how many there are."""
    if Path(folder, OURS).exists():
        raise ShellsplatError(f"{folder} already holds a dataset; choose another folder")
    body = default_body()
    labels = []
    credits: dict[str, dict[str, Any]] = {}
    for avatar in people:
        random = np.random.default_rng(avatar.origin["seed"])
        betas = body.betas(avatar.body)
        credits |= {credit["title"]: credit for credit in avatar.credits}
        for view in range(views):
            pose = _pose(random)
            camera = _camera(random, size)
            name = f"images/{avatar.origin['seed']:06}-{view}.png"
            write_image(Path(folder, name), render(avatar, pose, camera=camera))
            quats = [pose.quats.get(joint, IDENTITY) for joint in SMPL_H]
            rotvecs = Rotation.from_quat(quats, scalar_first=True).as_rotvec()
            intrinsics = np.array([*camera.focal, *camera.center]) / np.tile(size, 2)
            labels.append(Label(name, None, camera.moved(-body.linear.origin).view, intrinsics, rotvecs, betas))
    write_bytes(Path(folder, OURS), Labels(labels, "default", tuple(credits.values())).encode())
    return len(labels)


def _pose(random: np.random.Generator) -> Pose:
    name = random.choice(_STILLS + _MOTIONS)
    pose = POSES[name] if name in _STILLS else built_in(name)[int(random.integers(len(built_in(name))))]
    return replace(pose.mirrored() if random.integers(2) else pose, root_motion=np.zeros(3))


def _camera(random: np.random.Generator, size: tuple[int, int]) -> Camera:
    """Half look from near the front, as photographs mostly do, and half from any side."""
    angle = random.normal(0, _FRONTAL_SPREAD) if random.integers(2) else random.uniform(-math.pi, math.pi)
    eye = (_DISTANCE * math.sin(angle), -_DISTANCE * math.cos(angle), random.uniform(*_EYE_HEIGHTS))
    height = max(_FRAME_HEIGHT, _FRAME_WIDTH * size[1] / size[0])
    return Camera.look_at(eye, _TARGET, size, fov=2 * math.degrees(math.atan(height / 2 / _DISTANCE)))
