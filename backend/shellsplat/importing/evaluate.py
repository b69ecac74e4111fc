"""`shellsplat evaluate`: the measures in docs/training.md."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.model import Model
from shellsplat.body.pose import Pose
from shellsplat.core.arrays import Array
from shellsplat.core.colors import premultiplied
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.importing.asset_folder import scan
from shellsplat.importing.bake import Bake
from shellsplat.importing.source_scene import SourceScene
from shellsplat.motion.builtin import built_in
from shellsplat.motion.presets import POSES
from shellsplat.rendering.framing import frame_figure
from shellsplat.rendering.measures import decibels, hole_share, squared_error
from shellsplat.rendering.pictures import render
from shellsplat.rendering.renderers import cpu

_SIZE = (512, 512)
_VIEWS = [45.0 * step for step in range(8)]
_FRAMES_BETWEEN_VIEWS = 5


def evaluate(
    model: Model,
    seeds: Sequence[int],
    bake: PathLike | None = None,
    wardrobe: PathLike | None = None,
    mesh_renderer: Sequence[str] = (),
) -> dict[str, float]:
    """With `bake`, also compares the model with it; with `wardrobe` and `mesh_renderer` too, it with its meshes."""
    if not seeds or bool(wardrobe) != bool(mesh_renderer) or (wardrobe and not bake):
        raise ShellsplatError(
            "evaluating needs seeds, and comparing with meshes needs a bake, a wardrobe and a renderer"
        )
    baked = Bake(bake) if bake else None
    sources = {source.item.name: source for source in scan(Path(wardrobe))} if wardrobe else {}
    walk = built_in("walk")
    counts = []
    holes = defaultdict(list)
    errors: dict[str, list[float]] = defaultdict(list)
    for seed in tqdm(seeds, "Evaluating", unit="seed"):
        avatar = model.generate(seed)
        counts.append(len(avatar.dressed.gaussians))
        for step, view in enumerate(_VIEWS):
            stride = walk[(seed + _FRAMES_BETWEEN_VIEWS * step) % len(walk)]
            holes["holes_at_rest"].append(hole_share(render(avatar, None, _SIZE, view=view)))
            holes["holes_walking"].append(hole_share(render(avatar, stride, _SIZE, view=view)))
        if baked:
            lossless = baked.model().generate(seed)
            errors["codec_full_body"] += _errors(avatar, lossless, portrait=False)
            errors["codec_portrait"] += _errors(avatar, lossless, portrait=True)
        if baked and sources:
            errors["bake_full_body"] += _bake_errors(avatar, SourceScene(avatar, baked, sources), mesh_renderer)
    return {
        "gaussians_mean": round(float(np.mean(counts))),
        "gaussians_most": max(counts),
        **{f"{name}_percent": round(100 * float(np.mean(shares)), 3) for name, shares in holes.items()},
        **{f"{name}_db": round(decibels(values), 3) for name, values in errors.items()},
    }


def _errors(first: Avatar, second: Avatar, portrait: bool) -> list[float]:
    def picture(avatar: Avatar, view: float) -> Array:
        return premultiplied(render(avatar, POSES["relaxed"], _SIZE, view=view, portrait=portrait))

    return [squared_error(picture(first, view), picture(second, view)) for view in _VIEWS]


def _bake_errors(avatar: Avatar, scene: SourceScene, mesh_renderer: Sequence[str]) -> list[float]:
    cameras = [frame_figure(avatar.skeleton, [Pose()], _SIZE, view)[0] for view in _VIEWS]
    splats = (premultiplied(cpu.rasterize(scene.gaussians, camera).rgba) for camera in cameras)
    return list(map(squared_error, splats, scene.render_meshes(mesh_renderer, cameras)))
