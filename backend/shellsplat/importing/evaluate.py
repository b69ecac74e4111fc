"""`shellsplat evaluate`: the measures in docs/training.md."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from shellsplat.avatar.avatar import Avatar
from shellsplat.body.pose import Pose
from shellsplat.core.colors import premultiplied
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.gsm.model import GsmModel
from shellsplat.importing.asset_folder import scan
from shellsplat.importing.bake import Bake
from shellsplat.importing.source_scene import SourceScene
from shellsplat.motion.builtin import built_in
from shellsplat.motion.presets import POSES
from shellsplat.rendering.framing import frame_figure
from shellsplat.rendering.measures import decibels, hole_share, squared_error
from shellsplat.rendering.pictures import render
from shellsplat.rendering.renderers import cpu
from shellsplat.wardrobe.model import Model

_SIZE = (512, 512)
_VIEWS = [45.0 * step for step in range(8)]


def evaluate(
    model: Model | GsmModel,
    seeds: Sequence[int],
    bake: PathLike | None = None,
    wardrobe: PathLike | None = None,
    mesh_renderer: Sequence[str] = (),
) -> dict[str, float]:
    """With `bake`, also compares the generator with it; with `wardrobe` and `mesh_renderer` too, it with its meshes."""
    if not seeds or bool(wardrobe) != bool(mesh_renderer) or (wardrobe and not bake):
        raise ShellsplatError(
            "evaluating needs seeds, and comparing with meshes needs a bake, a wardrobe and a renderer"
        )
    baked = Bake(bake) if bake else None
    sources = {source.item.name: source for source in scan(Path(wardrobe))} if wardrobe else {}
    walk, found = built_in("walk"), defaultdict(list)
    for seed in tqdm(seeds, "Evaluating", unit="seed"):
        avatar = model.generate(seed)
        found["gaussians"].append(float(len(avatar.posed())))
        for step, view in enumerate(_VIEWS):
            found["holes_at_rest"].append(hole_share(render(avatar, None, _SIZE, view=view)))
            found["holes_walking"].append(
                hole_share(render(avatar, walk[(seed + 5 * step) % len(walk)], _SIZE, view=view))
            )
        if baked:
            taught = Model(baked.body, baked, model.name).generate(seed)
            found["generator_full_body"] += _errors(avatar, taught, portrait=False)
            found["generator_portrait"] += _errors(avatar, taught, portrait=True)
        if baked and sources:
            scene = SourceScene(avatar, baked, sources)
            cameras = [frame_figure(avatar.skeleton, [Pose()], _SIZE, view)[0] for view in _VIEWS]
            for camera, meshes in zip(cameras, scene.render_meshes(mesh_renderer, cameras)):
                splats = premultiplied(cpu.rasterize(scene.gaussians, camera).rgba)
                found["bake_full_body"].append(squared_error(splats, meshes))
    counts = found.pop("gaussians")
    figures = {"gaussians_mean": round(float(np.mean(counts))), "gaussians_most": round(max(counts))}
    return figures | {
        f"{name}_percent" if "holes" in name else f"{name}_db": round(
            100 * float(np.mean(values)) if "holes" in name else decibels(values), 3
        )
        for name, values in found.items()
    }


def _errors(first: Avatar, second: Avatar, portrait: bool) -> list[float]:
    def picture(avatar: Avatar, view: float) -> np.ndarray:
        return premultiplied(render(avatar, POSES["relaxed"], _SIZE, view=view, portrait=portrait))

    return [squared_error(picture(first, view), picture(second, view)) for view in _VIEWS]
