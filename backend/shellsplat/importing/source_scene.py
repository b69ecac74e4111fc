"""An avatar's source meshes beside their bake, to measure what baking loses.

Both are unlit and undyed, in the bind pose. Each mesh vertex moves and hides with its nearest Gaussian, so that the
two have the same body shape and layering.
"""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.dressing import painted, worn
from shellsplat.avatar.layering import Layering
from shellsplat.avatar.placement import place
from shellsplat.core.arrays import Array
from shellsplat.core.cleanup import scratch
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.gaussians import Gaussians
from shellsplat.formats.makehuman import read_texture
from shellsplat.importing import preparation as tailoring
from shellsplat.importing.asset_folder import Source
from shellsplat.importing.bake import Bake
from shellsplat.importing.baker import TRANSLUCENT, Baker
from shellsplat.rendering.camera import Camera


class SourceScene:
    def __init__(self, avatar: Avatar, bake: Bake, sources: Mapping[str, Source]) -> None:
        pieces = {
            slot: replace(piece, gaussians=bake.gaussians(piece.name)) for slot, piece in worn(avatar.pieces).items()
        }
        layering, drawn = Layering(avatar.body, pieces), []
        self._arrays: dict[str, Array] = {"names": np.array(list(pieces))}
        for slot, piece in pieces.items():
            source = sources[piece.name]
            gaussians, visible = layering.fitted(slot)
            if slot == "skin":
                mesh, texture = Baker(bake.body, bake.anchors).skin_mesh, read_texture(source.path)
                if brows := pieces.get("brows"):
                    gaussians = replace(
                        gaussians, colors=painted(gaussians.colors, piece, brows, brows.gaussians.colors)
                    )
            else:
                mesh, texture = tailoring.fitted(source.path, slot, bake.body, "half" in source.item.tags)
            if slot not in TRANSLUCENT:
                texture[..., 3] = texture[..., 3] > 0.4
            baked = place(piece.gaussians, bake.body.default.proxy).means
            nearest = KDTree(baked, balanced_tree=False).query(mesh.vertices)[1]
            mesh = mesh.only(visible[nearest][mesh.faces].any(axis=1))
            self._arrays |= {
                f"{slot}/vertices": mesh.vertices + (gaussians.means - baked)[nearest],
                f"{slot}/faces": mesh.faces,
                f"{slot}/uvs": mesh.uvs,
                f"{slot}/texture": (texture * 255 + 0.5).astype(np.uint8),
            }
            drawn += [gaussians[visible]] * (slot != "brows")
        self.gaussians = Gaussians.concatenate(drawn)

    def render_meshes(self, renderer: Sequence[str], cameras: list[Camera]) -> Array:
        """Premultiplied pictures, [views, side, side, 4], from a command like benchmarks/render_meshes.py."""
        lens = {"views": [camera.view for camera in cameras], "focal": cameras[0].focal[0], "side": cameras[0].size[0]}
        with scratch() as folder:
            np.savez(Path(folder, "scene.npz"), allow_pickle=False, **self._arrays, **lens)  # type: ignore[arg-type]
            done = subprocess.run([*renderer, folder], capture_output=True, text=True, check=False)
            if done.returncode:
                raise ShellsplatError(f"the mesh renderer failed: {''.join(done.stderr.strip().splitlines()[-1:])}")
            return np.load(Path(folder, "pixels.npy"))
