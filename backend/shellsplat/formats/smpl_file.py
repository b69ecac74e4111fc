"""SMPL, SMPL-H and SMPL-X model files. Nothing in them is run, and chumpy is not needed."""

from collections.abc import Callable, Container
from dataclasses import replace
from pathlib import Path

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

_KIND = "an SMPL model"


def load_smpl(path: PathLike, uv_mesh: PathLike | None = None) -> Smpl:
    """From a .pkl or .npz. `uv_mesh` is an .obj with the same vertices, for files that have no UVs."""
    if Path(path).suffix.lower() == ".npz":
        with open_archive(path, _KIND) as arrays:
            model = _checked(arrays, arrays.__getitem__)
    else:
        with reading(path, _KIND):
            entries = pickles.load(Path(path))
            model = _checked(entries, lambda key: pickles.array(entries[key]))
    if uv_mesh is None:
        return model
    mesh = read_obj(Path(uv_mesh))
    if len(mesh.vertices) != len(model.template):
        raise ShellsplatError(f"{uv_mesh} has {len(mesh.vertices)} vertices, and {path} has {len(model.template)}")
    return replace(model, faces=mesh.faces.astype(np.int32), uvs=mesh.uvs.astype(np.float32))


def _checked(keys: Container[str], get: Callable[[str], Array]) -> Smpl:
    names = "v_template", "shapedirs", "posedirs", "J_regressor", "weights"
    template, shapes, poses, regressor, weights = arrays = [get(name).astype(np.float32) for name in names]
    faces = get("f").astype(np.int32)
    parents = get("kintree_table")[0].astype(np.int64)
    parents[0] = -1
    count = len(template)
    joints = len(parents)
    if joints not in (24, 52, 55):
        raise ValueError(f"it has {joints} joints instead of SMPL's 24, SMPL-H's 52 or SMPL-X's 55")
    expected = (count, 3), (count, 3, shapes.shape[-1]), (count, 3, 9 * (joints - 1)), (joints, count), (count, joints)
    for name, array, shape in zip(names, arrays, expected):
        check_array(f"{name} values", array, *shape)
    uvs = None
    if "vt" in keys and "ft" in keys:
        check_indices("UV faces", get("ft"), len(get("vt")))
        uvs = get("vt")[get("ft")].astype(np.float32)
        check_array("UVs", uvs, len(faces), 3, 2)
    model = Smpl(template, shapes, poses, regressor, parents, weights, faces, uvs)
    check_body(model.linear.default)
    return model
