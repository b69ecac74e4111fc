"""Files laid out as SMPL's are, with the default body in them."""

import copyreg
import pickle
import struct
import sys
import types
from functools import cache
from unittest.mock import patch

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from shellsplat.body.joints import LAYOUTS
from shellsplat.body.linear_model import UPRIGHT
from shellsplat.core import rotations
from shellsplat.gsm.default_body import default_body

_STAND_INS = {
    "left_hand": "left_middle1",
    "right_hand": "right_middle1",
    "jaw": "head",
    "left_eye": "head",
    "right_eye": "head",
}


@cache
def arrays(joints):
    source = default_body()
    names = LAYOUTS[joints]
    proxy = source.linear.default.proxy
    skeleton = source.linear.default.skeleton
    axes = rotations.to_matrices(UPRIGHT)
    ours = [skeleton.names.index(_STAND_INS.get(name, name)) for name in names]
    count = len(proxy.template)
    regressor = np.zeros((joints, count))
    weights = np.zeros((count, joints))
    np.put_along_axis(regressor, KDTree(proxy.template).query(skeleton.joints[ours], k=40)[1], 1 / 40, axis=1)
    heirs = np.array([names.index(name if name in names else name.split("_")[0] + "_hand") for name in skeleton.names])
    np.add.at(weights, (np.arange(count)[:, None], heirs[proxy.skin_weights.joints]), proxy.skin_weights.weights)
    parents = [names.index(skeleton.names[skeleton.parents[joint]]) for joint in ours[1:]]
    return {
        "v_template": (proxy.template - source.linear.origin) @ axes,
        "shapedirs": (source.linear.directions[:, :count] @ axes).transpose(1, 2, 0),
        "posedirs": np.random.default_rng(0).standard_normal((count, 3, 9 * (joints - 1)), "f") / 5000,
        "J_regressor": regressor,
        "weights": weights,
        "kintree_table": np.array([[2**32 - 1, *parents], range(joints)], np.uint32),
        "f": proxy.faces.astype(np.uint32),
        "vt": source.face_uvs.reshape(-1, 2),
        "ft": np.arange(proxy.faces.size).reshape(-1, 3),
    }


class Ch:
    __module__ = "chumpy.ch"

    def __init__(self, x):
        self.x = x
        self._dirty_vars = {"x"}
        self._itr = None


class Select:
    __module__ = "chumpy.ch"

    def __init__(self, x):
        self.a = Ch(np.append(0, x))
        self.idxs = 1 + np.arange(x.size)
        self.preferred_shape = x.shape

    def __reduce__(self):
        return copyreg._reconstructor, (Select, object, None), vars(self)


class _Python2(pickle._Pickler):
    """Writes bytes as Python 2's strings."""

    def _save_string(self, value):
        self.write(pickle.BINSTRING + struct.pack("<i", len(value)) + value)

    dispatch = pickle._Pickler.dispatch | {bytes: _save_string}


def write_pickle(path, joints, protocol="Python 2"):
    entries = {key: value for key, value in arrays(joints).items() if key not in ("vt", "ft")}
    entries |= {"shapedirs": Ch(entries["shapedirs"]), "v_template": Select(entries["v_template"]), "bs_style": "lbs"}
    entries["J_regressor"] = sparse.csc_matrix(entries["J_regressor"])
    module = types.SimpleNamespace(Ch=Ch, Select=Select)
    with patch.dict(sys.modules, {"chumpy": module, "chumpy.ch": module}), path.open("wb") as file:
        (_Python2(file, 2) if protocol == "Python 2" else pickle.Pickler(file, protocol)).dump(entries)
    return path


def write_uv_mesh(path):
    entries = arrays(24)
    lines = [f"v {x} {y} {z}" for x, y, z in entries["v_template"]] + [f"vt {u} {v}" for u, v in entries["vt"]]
    faces = ["f " + " ".join(f"{v + 1}/{t + 1}" for v, t in zip(*face)) for face in zip(entries["f"], entries["ft"])]
    path.write_text("\n".join(lines + faces))
    return path
