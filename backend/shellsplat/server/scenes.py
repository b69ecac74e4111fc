"""Calls that draw and export what is in Blender's scene, which arrives as an archive of its evaluated point clouds."""

import io
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from shellsplat.core.arrays import Array, normalized
from shellsplat.core.colors import BACKDROP, flattened, to_linear_premultiplied, to_srgb
from shellsplat.core.files import write_bytes
from shellsplat.core.gaussians import Gaussians
from shellsplat.formats import images, splats, video
from shellsplat.formats.export import export
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.devices import choose
from shellsplat.rendering.frame import Frame
from shellsplat.rendering.scene import Lighting, facing_normals, lit, transformed

_NO_DEPTH = 1e10  # as Cycles marks the background


def passes(output: str, scene: str, shot: dict[str, Any], names: list[str]) -> None:
    """Writes OUTPUT.NAME.npy for each named pass, as Blender holds it: linear, premultiplied, bottom row first."""
    gaussians, camera = _gaussians(scene), _camera(shot)
    frame = _drawn(gaussians, camera, shot)
    behind = (0, 0, 0, 0) if shot["background"] is None else (*shot["background"], 1)
    found = {"Combined": to_linear_premultiplied(frame.rgba[::-1], behind)}
    if "Depth" in names:
        found["Depth"] = np.where(frame.rgba[..., 3] > 0.5, frame.depth, np.float32(_NO_DEPTH))[::-1]
    if "Normal" in names:
        colored = replace(gaussians, colors=facing_normals(gaussians, camera) / 2 + 0.5)
        rgba = choose(shot["device"]).rasterize(colored, camera, shot["antialiased"]).rgba[::-1]
        found["Normal"] = normalized(rgba[..., :3] - 0.5) * (rgba[..., 3:] > 0.01)
    for name, pixels in found.items():
        np.save(f"{output}.{name}.npy", np.ascontiguousarray(pixels))


def write_scene(path: str, scene: str, shot: dict[str, Any] | None) -> None:
    """A splat file, or given a shot an image."""
    if shot is None:
        export(_gaussians(scene), path)
        return
    backdrop = shot["background"] and to_srgb(np.array(shot["background"]))
    images.write_image(path, _drawn(_gaussians(scene), _camera(shot), shot).rgba, backdrop)


def write_frame(path: str, scene: str, shot: dict[str, Any]) -> None:
    """A frame for `encode`: a JPEG at a quality that the video's own loss dwarfs."""
    backdrop = to_srgb(np.array(shot["background"])) if shot["background"] else BACKDROP
    rgb = flattened(_drawn(_gaussians(scene), _camera(shot), shot).rgba, backdrop)
    Image.fromarray(rgb).save(content := io.BytesIO(), "JPEG", quality=99, subsampling=0)
    write_bytes(path, content.getvalue())


def encode(path: str, frames: list[str], fps: float) -> Generator[float, None, None]:
    def pixels(name: str) -> Array:
        with Image.open(Path(name)) as image:
            return np.asarray(image)

    with video.writer(path, fps) as write:
        for done, name in enumerate(frames):
            write(pixels(name))
            yield done / len(frames)


def _gaussians(scene: str) -> Gaussians:
    with np.load(scene) as arrays:
        clouds = [_cloud(arrays, index) for index in range(arrays["clouds"])]
        placed = [transformed(clouds[index], matrix) for index, matrix in zip(arrays["instances"], arrays["matrices"])]
    empty = Gaussians(*(np.zeros((0, *width), np.float32) for width in ((3,), (4,), (3,), (), (3,))))
    return placed[0] if len(placed) == 1 else Gaussians.concatenate([empty, *placed])


def _cloud(arrays: Any, index: int) -> Gaussians:
    if f"{index}/radiance:base" in arrays:
        rgba = arrays[f"{index}/radiance:base"]
        colors = (0.5 + splats.SH_ZERO * rgba[:, :3]).clip(0)
    else:
        rgba = arrays[f"{index}/albedo"]
        colors = to_srgb(rgba[:, :3])
    position, rotation, scale = (arrays[f"{index}/{name}"] for name in ("position", "rotation", "scale"))
    return Gaussians(position, normalized(rotation), scale, rgba[:, 3], colors)


def _camera(shot: dict[str, Any]) -> Camera:
    return Camera(**shot["camera"] | {"view": np.array(shot["camera"]["view"])})


def _drawn(gaussians: Gaussians, camera: Camera, shot: dict[str, Any]) -> Frame:
    if lights := shot["lighting"]:
        lighting = Lighting(
            np.array(lights["ambient"]), *(np.reshape(lights[key], (-1, 3)) for key in ("suns", "colors"))
        )
        gaussians = lit(gaussians, facing_normals(gaussians, camera), lighting)
    return choose(shot["device"]).rasterize(gaussians, camera, shot["antialiased"])
