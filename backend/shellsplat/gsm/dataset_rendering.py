"""`shellsplat dataset`: labelled pictures of the people that a wardrobe makes."""

import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from shellsplat.avatar.avatar import Avatar
from shellsplat.body.pose import Pose
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike, write_bytes
from shellsplat.core.rotations import IDENTITY
from shellsplat.formats.images import write_image
from shellsplat.gsm.default_body import default_body
from shellsplat.gsm.labels import OURS, Label, Labels
from shellsplat.motion.builtin import built_in
from shellsplat.motion.presets import POSES
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.pictures import render

_STILLS, _MOTIONS = ("relaxed", "at_ease", "hands_on_hips"), ("walk", "walk", "idle", "jog")


def write_dataset(folder: PathLike, people: Iterable[Avatar], views: int, size: tuple[int, int]) -> int:
    """Each picture has a pose and a camera of its own. Returns how many there are."""
    if Path(folder, OURS).exists():
        raise ShellsplatError(f"{folder} already holds a dataset; choose another folder")
    body, entries, credits = default_body(), [], dict[str, Any]()
    for avatar in people:
        random, betas = np.random.default_rng(avatar.origin["seed"]), body.betas(avatar.body)
        credits |= {credit["title"]: credit for credit in avatar.credits}
        for view in range(views):
            pose, camera, name = _pose(random), _camera(random, size), f"images/{avatar.origin['seed']:06}-{view}.png"
            write_image(Path(folder, name), render(avatar, pose, camera=camera))
            quats = [pose.quats.get(joint, IDENTITY) for joint in avatar.skeleton.names]
            rotvecs = Rotation.from_quat(quats, scalar_first=True).as_rotvec()
            lens = np.array([*camera.focal, *camera.center]) / np.tile(size, 2)
            entries.append(Label(name, None, camera.moved(-body.linear.origin).view, lens, rotvecs, betas))
    write_bytes(Path(folder, OURS), Labels(entries, "default", tuple(credits.values())).encode())
    return len(entries)


def _pose(random: np.random.Generator) -> Pose:
    name = random.choice(_STILLS + _MOTIONS)
    pose = POSES[name] if name in _STILLS else built_in(name)[int(random.integers(len(built_in(name))))]
    return replace(pose.mirrored() if random.integers(2) else pose, root_motion=np.zeros(3))


def _camera(random: np.random.Generator, size: tuple[int, int]) -> Camera:
    """Half look from near the front, as photographs mostly do, and half from any side."""
    angle = random.normal(0, 0.4) if random.integers(2) else random.uniform(-math.pi, math.pi)
    eye = 5 * math.sin(angle), -5 * math.cos(angle), random.uniform(0.8, 1.7)
    return Camera.look_at(eye, (0, 0, 0.94), size, fov=2 * math.degrees(math.atan(max(1, size[1] / size[0] / 2) / 5)))
