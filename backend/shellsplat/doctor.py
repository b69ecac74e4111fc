"""A self-test that runs each part once, which also compiles and caches every kernel."""

import platform
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import shellsplat
from shellsplat.avatar.avatar import simplify
from shellsplat.core.cleanup import scratch
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.kernels import THREADS
from shellsplat.crowd.grounds import Surface
from shellsplat.crowd.template_building import merged_levels
from shellsplat.formats.images import write_image
from shellsplat.loading import load_avatar, load_model, load_motion
from shellsplat.rendering import lighting, scene
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.devices import choose
from shellsplat.rendering.pictures import render

_FEW = 100  # Gaussians
_FIGURE_SHARE = (0.05, 0.4)  # of the test picture


def check() -> Iterator[tuple[str, str]]:
    """Findings, by topic. Raises at the first thing that does not work."""
    yield "shellsplat", f"{shellsplat.__version__} on Python {platform.python_version()}, {THREADS} threads"
    model = load_model()
    yield "model", f"{len(model.items)} items"
    with scratch() as folder:
        model.generate(seed=1).redress(model.generate(seed=2)).save(Path(folder, "a.npz"))
        avatar = load_avatar(Path(folder, "a.npz"))
        yield "generator", f"made an avatar of {len(avatar.posed()):,} Gaussians"
        picture = render(avatar, load_motion("walk")[0], (128, 128))
        write_image(Path(folder, "a.jpg"), picture)
        write_image(Path(folder, "a.exr"), picture[::-1])
    if not _FIGURE_SHARE[0] < picture[..., 3].mean() < _FIGURE_SHARE[1]:
        raise ShellsplatError("the test render does not show a figure")
    lighting.facing_normals(scene.transformed(avatar.posed(), np.eye(4)), Camera.look_at((0, -1, 0), (0, 0, 0), (1, 1)))
    simplify(avatar, _FEW).posed()
    merged_levels(avatar, [_FEW])
    Surface([(0, 0, 0), (9, 0, 0), (0, 9, 0)], [(0, 1, 2)]).lattice(1, 1).world(np.ones((1, 2)))
    yield "renderer", f"{choose().name}, because {choose().reason}"
    yield "torch", _check_torch()


def _check_torch() -> str:
    if find_spec("torch") is None:
        return "not installed, so training, fitting and models with a network will not work"
    import torch

    torch.nn.functional.conv2d(torch.ones(1, 1, 3, 3), torch.ones(1, 1, 3, 3)).numpy()
    return str(torch.__version__)
