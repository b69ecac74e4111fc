"""SMPL, SMPL-H and SMPL-X model files. Nothing in them is run, and chumpy is not needed."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from shellsplat.body.smpl import Smpl
from shellsplat.body.validation import check_body
from shellsplat.core.archives import open_archive
from shellsplat.core.arrays import Array, check_indices
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike, reading
from shellsplat.core.validation import check_array
from shellsplat.formats import pickles
from shellsplat.formats.makehuman import read_obj
from shellsplat.formats.pickled_values import attributes, tensor

_KIND = "an SMPL model"


def load_smpl(path: PathLike, uv_mesh: PathLike | None = None) -> Smpl:
    """From a .pkl or .npz. `uv_mesh` is an .obj with the same vertices, for files that have no UVs."""
    if Path(path).suffix.lower() == ".npz":
        with open_archive(path, _KIND) as arrays:
            model = _checked(arrays)
    else:
        with reading(path, _KIND):
            model = _checked(attributes(pickles.load(Path(path))))
    if uv_mesh is None:
        return model
    mesh = read_obj(Path(uv_mesh))
    if len(mesh.vertices) != len(model.template):
        raise ShellsplatError(f"{uv_mesh} has {len(mesh.vertices)} vertices, and {path} has {len(model.template)}")
    return replace(model, faces=mesh.faces.astype(np.int32), uvs=mesh.uvs.astype(np.float32))


def _checked(entries: Mapping[str, Any]) -> Smpl:
    def floats(name: str, *shape: int | None) -> Array:
        values = tensor(entries, name, *shape).astype(np.float32)
        check_array(f"{name} values", values, *values.shape)
        return values

    parents = tensor(entries, "kintree_table", None, None)[0].astype(np.int64)
    parents[0] = -1
    joints = len(parents)
    if joints not in (24, 52, 55):
        raise ValueError(f"it has {joints} joints instead of SMPL's 24, SMPL-H's 52 or SMPL-X's 55")
    template = floats("v_template", None, 3)
    count = len(template)
    shapes = floats("shapedirs", count, 3, None)
    poses = floats("posedirs", count, 3, 9 * (joints - 1))
    regressor = floats("J_regressor", joints, count)
    weights = floats("weights", count, joints)
    faces = tensor(entries, "f", None, 3).astype(np.int32)
    check_indices("faces", faces, count)
    uvs = None
    if "vt" in entries and "ft" in entries:
        corners = floats("vt", None, 2)
        uv_faces = tensor(entries, "ft", len(faces), 3)
        check_indices("UV faces", uv_faces, len(corners))
        uvs = corners[uv_faces]
    model = Smpl(template, shapes, poses, regressor, parents, weights, faces, uvs)
    check_body(model.linear.default)
    return model
