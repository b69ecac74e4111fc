"""Chooses between the rasterisers by trying them."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from shellsplat.core.errors import ShellsplatError
from shellsplat.core.gaussians import Gaussians
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.frame import Frame
from shellsplat.rendering.instances import Instances, SkinnedGaussians
from shellsplat.rendering.renderers import cpu

DEVICES = ("auto", "cpu", "cuda")


class Device(NamedTuple):
    name: str
    reason: str  # why it is the one in use
    draw: Callable[[Sequence[Instances], Camera, bool], Frame]

    def rasterize(self, gaussians: Gaussians, camera: Camera, antialiased: bool = True) -> Frame:
        return self.draw([Instances(SkinnedGaussians(gaussians))], camera, antialiased)


@cache
def choose(name: str = "auto") -> Device:
    if name not in DEVICES:
        raise ShellsplatError(f"there is no device named {name!r}; choose from {', '.join(DEVICES)}")
    if name == "cpu":
        return Device("cpu", "it was asked for", cpu.draw)
    try:
        return _tested_cuda()
    except Exception as error:  # a missing compiler or kernel image can surface as anything
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
        if name == "cuda":
            raise ShellsplatError(f"cannot render on CUDA: {cause}") from error
        return Device("cpu", cause, cpu.draw)


def _tested_cuda() -> Device:
    if find_spec("gsplat") is None:
        raise RuntimeError("gsplat is not installed")
    from shellsplat.rendering.renderers import cuda

    device = Device("cuda", f"gsplat passed a test render on the {cuda.prepare()}", cuda.draw)
    columns = [[0, 0, 0]], [[1, 0, 0, 0]], [[0.2, 0.1, 0.3]], [0.9], [[0.9, 0.5, 0.1]]
    probe = Gaussians(*(np.array(column, np.float32) for column in columns))
    camera = Camera.look_at((1, -3, 1), (0, 0, 0), (32, 32))
    if np.abs(device.rasterize(probe, camera).rgba - cpu.rasterize(probe, camera).rgba)[..., 3].max() > 0.02:
        raise RuntimeError("gsplat drew a test picture wrongly")
    return device
