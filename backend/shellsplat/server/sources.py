"""Avatars as Blender sends them: the file that it stores, and the present state of whatever the artist has changed."""

from collections.abc import Mapping
from dataclasses import replace

import msgspec
import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.capturing import captured, matching_rows
from shellsplat.avatar.dressing import dress
from shellsplat.avatar.overrides import color_differs
from shellsplat.avatar.rig_edits import Rig
from shellsplat.avatar.slots import SLOTS
from shellsplat.avatar.storage import MAX_SIZE, read_gaussians
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights
from shellsplat.body.validation import MAX_JOINTS_PER_VERTEX, check_skeleton
from shellsplat.core.archives import open_archive
from shellsplat.core.arrays import Array, check_indices, normalized
from shellsplat.core.attributes import custom_name
from shellsplat.core.files import Entries
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.validation import check_array
from shellsplat.loading import load_avatar, load_model
from shellsplat.migrations import avatar_v1
from shellsplat.server.point_looks import LOOK, from_points

_LEAST_REWEIGHT = 1e-4


class Source(msgspec.Struct, forbid_unknown_fields=True):
    """docs/architecture.md lists the arrays of `edits`."""

    file: str
    edits: str | None = None


def read_source(source: Source) -> Avatar:
    if source.edits is None:
        return load_avatar(source.file)
    with open_archive(source.edits, "an avatar's edits") as arrays:
        if "layers" in arrays and "pieces" not in arrays:
            avatar = _with_old_points(source.file, arrays)
        else:
            avatar = load_avatar(source.file)
            avatar = _with_points(avatar, arrays) if "rows" in arrays else avatar
        return _with_rig(avatar, arrays)


def selection_mask(avatar: Avatar, source: Source, selection: str) -> Array:
    """From an array file of the pieces and rows of some drawn Gaussians. Version 1 data has layers for pieces."""
    groups, rows = np.load(selection).astype(np.int64)
    labels = avatar.dressed.labels
    with open_archive(source.file, "an avatar") as arrays:
        known = labels.layers if arrays["format_version"] == 1 else labels.pieces
    return np.isin(known.astype(np.int64) << 32 | labels.rows, groups << 32 | rows)


def _with_points(avatar: Avatar, arrays: Mapping[str, Array]) -> Avatar:
    full = dress(avatar)
    points = _points(arrays)
    pieces = arrays["pieces"].astype(np.int64) % 256  # Blender's bytes are signed
    if "radiance_colors" in arrays:
        shown = avatar.at_detail(full)[0]
        points = _repainted(points, shown.gaussians[matching_rows(shown.labels, pieces, arrays["rows"])], arrays)
    return captured(avatar, points, pieces, arrays["rows"], full)


def _with_old_points(file: str, arrays: Mapping[str, Array]) -> Avatar:
    with open_archive(file, "an avatar") as stored:
        avatar = avatar_v1.read(stored)
    rows = arrays["rows"]
    check_indices("layers", arrays["layers"], len(SLOTS))
    points, pieces, full = avatar_v1.old_points(avatar, _points(arrays), arrays["layers"], rows)
    untouched = full.gaussians[matching_rows(full.labels, pieces, rows)]
    if avatar_v1.was_simplified(points, untouched):
        avatar = avatar_v1.with_merged(avatar, _points(arrays), arrays["layers"], rows)
    else:
        points = _repainted(points, untouched, arrays) if "radiance_colors" in arrays else points
        avatar = replace(captured(avatar, points, pieces, rows, full), known_layers=avatar.layers)
    return avatar_v1.repaired(avatar, load_model)


def _points(arrays: Mapping[str, Array]) -> Gaussians:
    columns = read_gaussians(arrays).columns()
    count = len(columns["means"])
    check_array("points' rows", arrays["rows"], count)
    types = msgspec.json.decode(str(arrays.get("attribute_types", "{}")), type=dict[str, str])
    for name, blender_type in types.items():
        values = arrays[f"custom/{name}"]
        key = custom_name(name, blender_type, values)
        columns[key] = values.reshape(count) if values.size == count else values.reshape(count, -1)
    for name in (name for name in arrays if name.startswith(LOOK)):
        check_array(f"points' {name}", arrays[name], count, *((3,) if name == f"{LOOK}own_normal" else ()))
    return Gaussians.from_columns(columns | from_points(arrays, LOOK, normalized(columns["quats"])))


def _repainted(points: Gaussians, untouched: Gaussians, arrays: Mapping[str, Array]) -> Gaussians:
    """A point may have two colour attributes in Blender. The one that has changed counts."""
    painted = color_differs(points.colors, untouched.colors)
    return replace(points, colors=np.where(painted[:, None], points.colors, arrays["radiance_colors"]))


def _with_rig(avatar: Avatar, arrays: Mapping[str, Array]) -> Avatar:
    body = avatar.body
    edits = avatar.rig_edits
    names = edits.rig(body).skeleton.names
    if "skeleton/names" in arrays:
        names = tuple(arrays["skeleton/names"].tolist())
        edited = Skeleton(names, arrays["skeleton/parents"], arrays["skeleton/joints"].astype(float))
        edits = edits.with_skeleton(body, edited, arrays["skeleton/labels"].tolist())
        check_skeleton(edits.rig(body).skeleton)
    if "proxy/vertex_ids" in arrays:
        arrays = Entries({**arrays, **_whole_proxy(edits.rig(body), names, arrays)})
    if "proxy/rest_vertices" in arrays:
        check_array("proxy's vertices", arrays["proxy/rest_vertices"], len(body.proxy.vertices), 3)
        edits = edits.with_vertices(body, arrays["proxy/rest_vertices"])
    if "proxy/joints" in arrays:
        joints = arrays["proxy/joints"][:, :MAX_JOINTS_PER_VERTEX]
        weights = arrays["proxy/weights"][:, :MAX_JOINTS_PER_VERTEX].astype(np.float32)
        check_array("proxy's weights", weights, len(body.proxy.vertices), joints.shape[1])
        edits = edits.with_skin_weights(body, SkinWeights(joints, weights), names)
    if "stretch" in arrays:
        check_array("stretch", arrays["stretch"], 3, 3)
        edits = edits.stretched(body, arrays["stretch"])
    if "size" in arrays:
        edits = replace(edits, size=round(float(arrays["size"]), 6))
        if not 1 / MAX_SIZE <= edits.size <= MAX_SIZE:
            raise ValueError(f"the avatar is more than {MAX_SIZE:g} times larger or smaller than life")
    return replace(avatar, rig_edits=edits)


def _whole_proxy(rig: Rig, names: tuple[str, ...], arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Blender holds only the vertices that carry points. Each of the others changes as the nearest of those has."""
    from scipy.spatial import KDTree  # slow to import, and seldom needed

    ids = arrays["proxy/vertex_ids"]
    check_indices("proxy's vertex numbers", ids, len(rig.vertices))
    nearest = KDTree(rig.vertices[ids]).query(rig.vertices)[1]
    nearest[ids] = np.arange(len(ids))
    whole = {}
    if "proxy/rest_vertices" in arrays:
        check_array("proxy's vertices", arrays["proxy/rest_vertices"], len(ids), 3)
        whole["proxy/rest_vertices"] = rig.vertices + (arrays["proxy/rest_vertices"] - rig.vertices[ids])[nearest]
    if "proxy/joints" in arrays:
        check_indices("proxy's joints", arrays["proxy/joints"], len(names))
        renumbered = np.array([names.index(name) if name in names else 0 for name in rig.skeleton.names])
        before = SkinWeights(renumbered[rig.skin_weights.joints], rig.skin_weights.weights).dense(len(names))
        after = SkinWeights(arrays["proxy/joints"], arrays["proxy/weights"]).dense(len(names))
        is_changed = np.abs(after - before[ids]).max(axis=1) > _LEAST_REWEIGHT
        weights = np.where(is_changed[nearest, None], after[nearest], before)
        joints = np.argsort(-weights, axis=1, kind="stable")[:, : max(np.count_nonzero(weights, axis=1).max(), 1)]
        whole |= {"proxy/joints": joints, "proxy/weights": np.take_along_axis(weights, joints, axis=1)}
    return whole
