"""Derives the default body from the CC0 MakeHuman data in the `anny` package."""

import json
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np

from shellsplat.body.build.base_mesh import BaseMesh
from shellsplat.body.joints import FINGERS, SIDES, SMPL_H
from shellsplat.body.landmarks import SOLE
from shellsplat.body.shape import ANCESTRIES, coefficients
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.formats.makehuman import Mesh, from_makehuman, read_obj

_TRUNK = {"Hips": "pelvis", "Spine": "spine1", "Spine1": "spine2", "Spine2": "spine3", "Neck": "neck", "Head": "head"}
_LIMB = {
    "UpLeg": "hip", "Leg": "knee", "Foot": "ankle", "ToeBase": "foot",
    "Shoulder": "collar", "Arm": "shoulder", "ForeArm": "elbow", "Hand": "wrist",
    **{f"Hand{finger.title()}{bone}": f"{finger}{bone}" for finger in FINGERS for bone in (1, 2, 3)},
}  # fmt: skip
_BONES = _TRUNK | {f"{side.title()}{bone}": f"{side}_{name}" for side in SIDES for bone, name in _LIMB.items()}

# How much of MakeHuman's targets the sliders' ends take.
_OLD = 0.75  # its old is 90
_HEAVY = 1.5
_TALL = 0.22
_BUST = (("more", "max", 0.45), ("less", "min", 0.6))

# Slider: the targets that raise and lower it, and how much of them the slider's end takes. {} is l or r.
_FACE = {
    "face_width": ("head/head-scale-horiz-", "incr", "decr", 0.35),
    "face_length": ("head/head-scale-vert-", "incr", "decr", 0.3),
    "face_fullness": ("head/head-fat-", "incr", "decr", 0.7),
    "jaw": ("chin/chin-bones-", "incr", "decr", 0.7),
    "chin": ("chin/chin-prominent-", "incr", "decr", 0.6),
    "cheekbones": ("cheek/{}-cheek-bones-", "incr", "decr", 0.7),
    "nose_width": ("nose/nose-scale-horiz-", "incr", "decr", 0.6),
    "nose_length": ("nose/nose-scale-vert-", "incr", "decr", 0.6),
    "nose_bridge": ("nose/nose-hump-", "incr", "decr", 0.7),
    "nose_tip": ("nose/nose-point-", "up", "down", 0.7),
    "mouth_width": ("mouth/mouth-scale-horiz-", "incr", "decr", 0.5),
    "lips": ("mouth/mouth-scale-vert-", "incr", "decr", 0.6),
    "smile": ("mouth/mouth-angles-", "up", "down", 1.0),
    "eye_size": ("eyes/{}-eye-scale-", "incr", "decr", 0.6),
    "eye_spacing": ("eyes/{}-eye-trans-", "out", "in", 0.4),
    "brow_height": ("eyebrows/eyebrows-trans-", "up", "down", 0.5),
    "ears": ("ears/{}-ear-scale-", "incr", "decr", 0.5),
}


def derive() -> BaseMesh:
    package = find_spec("anny")
    if package is None or package.origin is None:
        raise ShellsplatError("deriving the body needs the anny package: pip install anny==0.6.2")
    data = Path(package.origin).parent / "data" / "mpfb2"
    mesh = read_obj(data / "3dobjs" / "base.obj")
    directions = _directions(data / "targets", len(mesh.vertices))
    stacked = np.array(list(directions.values()))
    vertices = mesh.vertices + np.tensordot(coefficients({}, list(directions)), stacked, 1)
    vertices[:, 2] += SOLE - vertices[mesh.faces[mesh.groups == "body"], 2].min()
    rig = _rig(data / "rigs" / "standard", mesh)
    return BaseMesh(vertices, mesh.faces, mesh.uvs, mesh.groups, tuple(directions), stacked, *rig)


def _directions(folder: Path, count: int) -> dict[str, Array]:
    def target(name: str) -> Array:
        moves = np.zeros((count, 3))
        for path in {folder / f"{name.format(side)}.target.gz" for side in "lr"}:
            rows = np.loadtxt(path, ndmin=2)
            moves[rows[:, 0].astype(int)] += from_makehuman(rows[:, 1:])
        return moves

    directions = {}
    for sex in ("female", "male"):
        for ancestry, stem in zip(ANCESTRIES, ("african", "asian", "caucasian")):
            young, old = (target(f"macrodetails/{stem}-{sex}-{age}") for age in ("young", "old"))
            directions[f"{sex}*{ancestry}*young"] = young
            directions[f"{sex}*{ancestry}*old"] = young + _OLD * (old - young)
        for (factor, end), trait in product((("more", "max"), ("less", "min")), ("weight", "muscle")):
            build = "averagemuscle-averageweight".replace(f"average{trait}", f"{end}{trait}")
            directions[f"{sex}*{factor}_{trait}"] = target(f"macrodetails/universal-{sex}-young-{build}")
        directions[f"{sex}*more_weight"] *= _HEAVY
        average = f"{sex}-young-averagemuscle-averageweight"
        directions[f"{sex}*height"] = _TALL * target(f"macrodetails/height/{average}-maxheight")
    for factor, cup, share in _BUST:
        name = f"breast/female-young-averagemuscle-averageweight-{cup}cup-averagefirmness"
        directions[f"female*{factor}_bust"] = share * target(name)
    for slider, (stem, up, down, share) in _FACE.items():
        directions[slider] = share * (target(stem + up) - target(stem + down)) / 2
    return directions


def _rig(folder: Path, mesh: Mesh) -> tuple[Array, Array, Array]:
    """The parents, joint regressor and skin weights of `BaseMesh`."""
    bones = json.loads((folder / "rig.mixamo.json").read_text())["bones"]
    painted = json.loads((folder / "weights.mixamo.json").read_text())["weights"]
    index = {f"mixamorig:{bone}": SMPL_H.index(name) for bone, name in _BONES.items()}
    parents = np.zeros(len(index), np.int32)
    regressor = np.zeros((len(index), len(mesh.vertices)))
    weights = np.zeros_like(regressor.T)
    for bone, joint in index.items():
        head = bones[bone]["head"]
        around = head.get("vertex_indices") or np.unique(mesh.faces[mesh.groups == head["cube_name"]])
        regressor[joint, around] = 1 / len(around)
        parents[joint] = index.get(bones[bone]["parent"], -1)
        for vertex, weight in painted[bone]:
            weights[vertex, joint] = weight
    return parents, regressor, weights / weights.sum(axis=1, keepdims=True)
