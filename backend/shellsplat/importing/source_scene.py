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
from shellsplat.avatar.dressing import painted
from shellsplat.avatar.placement import place
from shellsplat.avatar.slots import SLOT, Material
from shellsplat.core.archives import write_archive
from shellsplat.core.arrays import Array
from shellsplat.core.cleanup import scratch
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.gaussians import Gaussians
from shellsplat.formats.makehuman import Mesh, read_texture
from shellsplat.importing.asset_folder import Source
from shellsplat.importing.bake import Bake
from shellsplat.importing.baker import Baker
from shellsplat.importing.materials import TREATMENTS
from shellsplat.importing.preparation import prepare_asset
from shellsplat.rendering.camera import Camera


class SourceScene:
    def __init__(self, avatar: Avatar, bake: Bake, sources: Mapping[str, Source]) -> None:
        baked = bake.model()
        pieces = [baked.piece(piece.name) for piece in avatar.pieces if not piece.inactive]
        layers = avatar.layers
        proxy = avatar.body.proxy
        drawn = []
        self._arrays: dict[str, Array] = {"names": np.array([piece.slot for piece in pieces])}
        for piece in pieces:
            gaussians = layers.placed(piece.slot, proxy, piece.gaussians)
            visible = layers.uncovered(piece.slot, proxy, piece.gaussians)
            for decal in (other for other in pieces if SLOT[other.slot].painted_on == piece.slot):
                gaussians = replace(gaussians, colors=painted(gaussians.colors, piece, decal, decal.gaussians.albedo))
            if not SLOT[piece.slot].painted_on:
                drawn.append(gaussians[visible])
            mesh, texture = _source_mesh(sources[piece.name], bake)
            on_default_body = place(piece.gaussians, bake.body.default.proxy).means
            nearest = KDTree(on_default_body, balanced_tree=False).query(mesh.vertices)[1]
            mesh = mesh.only(visible[nearest][mesh.faces].any(axis=1))
            self._arrays |= {
                f"{piece.slot}/vertices": mesh.vertices + (gaussians.means - on_default_body)[nearest],
                f"{piece.slot}/faces": mesh.faces,
                f"{piece.slot}/uvs": mesh.uvs,
                f"{piece.slot}/texture": np.rint(texture * 255).astype(np.uint8),
            }
        self.gaussians = Gaussians.concatenate([replace(gaussians, attributes={}) for gaussians in drawn])

    def render_meshes(self, renderer: Sequence[str], cameras: list[Camera]) -> Array:
        """Premultiplied pictures, [views, side, side, 4], from a command like benchmarks/render_meshes.py."""
        arrays = self._arrays | {
            "views": np.array([camera.view for camera in cameras]),
            "focal": np.array(cameras[0].focal[0]),
            "side": np.array(cameras[0].size[0]),
        }
        with scratch() as folder:
            write_archive(Path(folder, "scene.npz"), arrays)
            done = subprocess.run([*renderer, folder], capture_output=True, text=True, check=False)
            if done.returncode:
                raise ShellsplatError(f"the mesh renderer failed: {''.join(done.stderr.strip().splitlines()[-1:])}")
            return np.load(Path(folder, "pixels.npy"))


def _source_mesh(source: Source, bake: Bake) -> tuple[Mesh, Array]:
    """A mesh on the default body, and its texture with alpha as the bake reads it."""
    material = SLOT[source.item.slot].material
    if material is Material.SKIN:
        mesh = Baker(bake.body, bake.anchors).skin_mesh
        texture = read_texture(source.path)
    else:
        mesh, texture = prepare_asset(source.path, source.item.slot, bake.body, source.item.tags)
    if not TREATMENTS[material].translucent:
        texture[..., 3] = texture[..., 3] > TREATMENTS[material].least_alpha
    return mesh, texture
