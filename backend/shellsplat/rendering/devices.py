"""Choosing a renderer by trying it, and the separate choice of where torch computes."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from shellsplat.avatar.dressing import Dressed
from shellsplat.body.pose import Pose
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.gaussians import Gaussians
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.frame import Frame
from shellsplat.rendering.instances import Instances, SkinnedGaussians
from shellsplat.rendering.renderers import COMPUTE_DEVICES, DEVICES, RENDERERS, cpu

_PROBE_TOLERANCE = 0.02  # in alpha


class Renderer(NamedTuple):
    name: str
    reason: str  # why it is the one in use
    draw: Callable[[Sequence[Instances], Camera, bool], Frame]
    draw_avatar: Callable[[Dressed, Pose, Camera, bool], Frame]

    def rasterize(self, gaussians: Gaussians, camera: Camera, antialiased: bool = True) -> Frame:
        return self.draw([Instances(SkinnedGaussians(gaussians))], camera, antialiased)


@cache
def choose(name: str = "auto") -> Renderer:
    """The renderer of that name. For "auto", the first in `RENDERERS` that draws a test picture, or else the CPU's."""
    _check_name(name, DEVICES)
    if name == "cpu":
        return Renderer("cpu", "it was asked for", cpu.draw, cpu.draw_avatar)
    causes = []
    for candidate in RENDERERS if name == "auto" else [name]:
        try:
            return _probed(candidate)
        except Exception as error:  # a missing compiler or kernel image can surface as anything
            causes.append((str(error).strip().splitlines() or [type(error).__name__])[0])
    if name != "auto":
        raise ShellsplatError(f"cannot render on {RENDERERS[name].title}: {causes[0]}")
    return Renderer("cpu", " and ".join(causes), cpu.draw, cpu.draw_avatar)


def compute_device(name: str = "auto") -> str:
    """The torch device for training and fitting: "cpu", or "cuda" if gsplat, which takes the gradients there, works."""
    _check_name(name, COMPUTE_DEVICES)
    if name != "auto":
        return choose(name).name
    try:
        return choose("cuda").name
    except ShellsplatError:
        return "cpu"


def _check_name(name: str, known: Sequence[str]) -> None:
    if name not in known:
        raise ShellsplatError(f"there is no device named {name!r}; choose from {', '.join(known)}")


def _probed(name: str) -> Renderer:
    """Raises unless the renderer starts and agrees with the CPU's on one Gaussian."""
    entry = RENDERERS[name]
    if find_spec(entry.package) is None:
        raise RuntimeError(f"{entry.package} is not installed")
    module = import_module(entry.module)
    reason = f"{entry.package} passed a test render on the {module.prepare()}"
    renderer = Renderer(name, reason, module.draw, module.draw_avatar)
    probe = Gaussians(
        means=np.zeros((1, 3), np.float32),
        quats=np.array([[1, 0, 0, 0]], np.float32),
        scales=np.array([[0.2, 0.1, 0.3]], np.float32),
        opacities=np.array([0.9], np.float32),
        colors=np.array([[0.9, 0.5, 0.1]], np.float32),
    )
    camera = Camera.look_at((1, -3, 1), (0, 0, 0), (32, 32))
    difference = renderer.rasterize(probe, camera).rgba - cpu.rasterize(probe, camera).rgba
    if np.abs(difference[..., 3]).max() > _PROBE_TOLERANCE:
        raise RuntimeError(f"{entry.package} drew a test picture wrongly")
    return renderer
