"""The avatar file. docs/formats.md lists its arrays."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.dressing import Dressed, Labels
from shellsplat.avatar.dye import Dye
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import SLOTS
from shellsplat.body import validation
from shellsplat.body.body import Body
from shellsplat.body.proxy import ProxyMesh
from shellsplat.body.shape import complete
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights
from shellsplat.core.archives import open_archive, write_archive
from shellsplat.core.arrays import Array, check_indices
from shellsplat.core.credits import read_credits
from shellsplat.core.files import PathLike
from shellsplat.core.gaussians import Gaussians

VERSION = 1


def write_avatar(path: PathLike, avatar: Avatar) -> None:
    write_archive(path, source_arrays(avatar) | drawn_arrays(avatar))


def drawn_arrays(avatar: Avatar) -> dict[str, Array]:
    """All that it takes to pose and draw."""
    dressed = avatar.dressed
    tables = dressed.gaussians.columns() | dressed.skin_weights.columns() | dressed.labels.columns()
    return tables | {"skeleton/joints": dressed.skeleton.joints, "skeleton/parents": dressed.skeleton.parents}


def source_arrays(avatar: Avatar) -> dict[str, Array]:
    """All that it takes to dress again. Blender keeps only these, beside its own copy of the drawn ones."""
    figure, proxy = avatar.body, avatar.body.proxy
    arrays = {
        "format_version": np.array(VERSION),
        "description": np.frombuffer(json.dumps(describe(avatar)).encode(), np.uint8),
        **{f"figure/{name}": getattr(proxy, name) for name in ("template", "vertices", "faces", "parts")},
        **{f"figure/{name}": column for name, column in proxy.skin_weights.columns().items()},
        "figure/bind_joints": figure.skeleton.joints,
        "skeleton/parents": figure.skeleton.parents,
    }
    for slot, piece in avatar.pieces.items():
        for name, column in piece.gaussians.columns().items():
            arrays[f"pieces/{slot}/{name}"] = column.astype(validation.INTEGERS.get(name, "f2"))
    return arrays


def describe(avatar: Avatar) -> dict[str, Any]:
    pieces = {
        slot: {
            "name": piece.name,
            "columns": piece.columns,
            "credits": piece.credits,
            "dye": piece.dye and asdict(piece.dye),
        }
        for slot, piece in avatar.pieces.items()
    }
    return {
        "origin": dict(avatar.origin),
        "antialiased": avatar.antialiased,
        "shape": avatar.body.shape,
        "joints": avatar.body.skeleton.names,
        "layers": SLOTS,
        "pieces": pieces,
    }


def read_avatar(path: PathLike) -> Avatar:
    with open_archive(path, "an avatar") as arrays:
        validation.check_version(arrays["format_version"].item() if "format_version" in arrays else None, VERSION)
        description = json.loads(arrays["description"].tobytes())
        template, vertices = (arrays[f"figure/{name}"].astype(np.float32) for name in ("template", "vertices"))
        faces, skin_weights = (
            arrays["figure/faces"].astype(np.int32),
            validation.read_table(SkinWeights, arrays, "figure/"),
        )
        proxy = ProxyMesh(template, vertices, faces, arrays["figure/parts"], skin_weights)
        skeleton = Skeleton(tuple(description["joints"]), arrays["skeleton/parents"], arrays["figure/bind_joints"])
        figure = Body(complete(description["shape"]), proxy, skeleton)
        validation.check_body(figure)
        pieces = {slot: _piece(slot, entry, arrays, proxy) for slot, entry in description["pieces"].items()}
        origin = description["origin"] | {"edits": list(description["origin"]["edits"])}
        avatar = Avatar(figure, pieces, origin, bool(description["antialiased"]))
        if "means" in arrays:  # kept as stored, so that it looks the same whatever later releases dress differently
            vars(avatar)["dressed"] = _dressed(arrays, skeleton, description["layers"])
        return avatar


def _piece(slot: str, entry: dict[str, Any], arrays: Mapping[str, Array], proxy: ProxyMesh) -> Piece:
    gaussians = validation.read_table(BoundGaussians, arrays, f"pieces/{slot}/")
    check_indices("triangles", gaussians.triangles, len(proxy.faces))
    credits, dye = read_credits(entry["credits"]), entry["dye"] and Dye(**entry["dye"])
    return Piece(slot, str(entry["name"]), gaussians, proxy.fingerprint, max(int(entry["columns"]), 1), credits, dye)


def _dressed(arrays: Mapping[str, Array], bind: Skeleton, layers: list[str]) -> Dressed:
    skeleton = Skeleton(bind.names, bind.parents, arrays["skeleton/joints"].astype(float))
    gaussians, skin_weights, labels = (
        validation.read_table(kind, arrays, "") for kind in (Gaussians, SkinWeights, Labels)
    )
    validation.check_skeleton(skeleton)
    validation.check_skin_weights(skin_weights, len(gaussians), skeleton)
    validation.check_table(labels, len(gaussians))
    places = np.array([SLOTS.index(slot) for slot in layers], np.uint8)
    return Dressed(skeleton, gaussians, skin_weights, replace(labels, layers=places[labels.layers]))
