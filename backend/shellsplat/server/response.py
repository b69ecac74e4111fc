"""Avatars as Blender gets them: a file to store, the arrays to draw, and a description for the panels."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.dressing import Dressed
from shellsplat.avatar.dye import format_color
from shellsplat.avatar.slots import SLOTS
from shellsplat.core.archives import write_archive
from shellsplat.core.arrays import Array
from shellsplat.core.attributes import attribute
from shellsplat.core.kernels import in_background
from shellsplat.server.point_looks import to_points
from shellsplat.server.snapshot import SHADE_STEPS


def write_response(avatar: Avatar, output: str) -> dict[str, Any]:
    """Writes OUTPUT.source.npz and OUTPUT.drawn.npz, at life size, and returns the description."""
    # Edits are found by comparing Blender's points with the stored file's, so both must come from the same values.
    pieces = tuple(replace(piece, gaussians=piece.gaussians.rounded()) for piece in avatar.pieces)
    stored = replace(avatar, pieces=pieces, rig_edits=replace(avatar.rig_edits, size=1.0))
    stored = replace(stored, known_layers=stored.layers)
    saving = in_background(lambda: stored.save(f"{output}.source.npz"))
    write_archive(f"{output}.drawn.npz", _drawn(stored.dressed))
    saving.result()
    return _description(stored) | {"size": avatar.rig_edits.size}


def _drawn(dressed: Dressed) -> dict[str, Array]:
    gaussians = dressed.gaussians
    custom = {attribute(name).blender: values for name, values in gaussians.attributes.items()}
    occlusion = gaussians.attributes.get("occlusion", gaussians.default("occlusion"))
    return {
        **replace(gaussians, attributes={}).columns(),
        **dressed.labels.columns(),
        **{f"custom/{name}": values for name, values in custom.items() if name},
        **to_points(gaussians),
        "shades": np.rint((1 - occlusion).clip(-1, 1) * SHADE_STEPS).astype(np.int8),
        "triangles": dressed.binding.triangles,
        "heights": dressed.binding.heights,
        "proxy/faces": dressed.proxy.faces,
        "proxy/bind_vertices": dressed.proxy.vertices,
        "proxy/rest_vertices": dressed.rig.vertices,
        "proxy/joints": dressed.rig.skin_weights.joints,
        "proxy/weights": dressed.rig.skin_weights.weights,
        "skeleton/joints": dressed.skeleton.joints,
        "skeleton/parents": dressed.skeleton.parents,
    }


def _description(avatar: Avatar) -> dict[str, Any]:
    skeleton = avatar.skeleton
    main = {slot: piece for slot in SLOTS if (piece := avatar.piece(slot))}
    pieces = {
        slot: {
            "name": avatar.outfit.get(slot, piece.name),
            "dye": piece.dye and asdict(piece.dye),
            "credits": [credit for each in avatar.pieces if each.slot == slot for credit in each.credits],
        }
        for slot, piece in main.items()
    }
    kinds = map(attribute, avatar.dressed.gaussians.attributes)
    return {
        "origin": dict(avatar.origin),
        "antialiased": avatar.antialiased,
        "shape": avatar.body.shape,
        "joints": skeleton.names,
        "roles": skeleton.roles,
        "sources": [-1 if driver == joint else driver for joint, driver in enumerate(skeleton.drivers.tolist())],
        "bone_names": dict(avatar.rig_edits.bone_names),
        "layers": SLOTS,
        "pieces": pieces,
        "outfit": avatar.outfit,
        "colors": {slot: format_color(piece.main_color) for slot, piece in main.items()},
        "parts": [asdict(part) for part in avatar.body.proxy.parts],
        "attributes": {kind.blender: kind.blender_type for kind in kinds if kind.blender},
    }
