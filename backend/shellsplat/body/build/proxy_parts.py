"""Builds the proxy mesh's parts around the base mesh, and makes each follow the body's shape and joints.

Lengths are in metres. Any change here changes the versions of the parts, so that pieces no longer swap with old ones.
"""

from dataclasses import replace

import numpy as np

from shellsplat.body.body import Body, BodyModel
from shellsplat.body.build.base_mesh import BaseMesh
from shellsplat.body.build.smoothing import smoothed
from shellsplat.body.build.surfaces import Surface, draped
from shellsplat.body.joints import SMPL_H, mirrored
from shellsplat.body.landmarks import HIPS_HALF_WIDTH
from shellsplat.body.proxy import Part, ProxyMesh, layout_of
from shellsplat.body.shape import complete
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights
from shellsplat.core.arrays import Array, smoothstep

# Each part's square in the atlas: left, bottom, side.
_UV_SQUARES = {
    Part.SKIN: (0, 0, 0.5),
    Part.CLOTH: (0.5, 0, 0.5),
    Part.HAIR: (0, 0.5, 0.5),
    Part.SKIRT: (0.5, 0.5, 0.35),
    Part.EYES: (0.85, 0.85, 0.15),
}
_TRANSFER_WIDTH = 0.012  # over which a part that lies on the skin averages the skin's directions

SKIRT_TOP = 0.05  # above the pelvis, where the trunk is convex and the legs have no pull yet
_SKIRT_SUPPORT = (0.04, 0.1)  # it is draped over the cloth from this far above its top to this far below the knee
_SKIRT_OVERLAP = 0.03  # of its first ring above its top
_SKIRT_RING_STEP = 0.018
_SKIRT_AROUND = 64
_SKIRT_LOOSENING = (0.01, 0.14)  # below its top, where it starts and finishes leaving the body
_SKIRT_THIGH_REACH = 0.3  # below its top, where the thighs have taken over from the pelvis
_SKIRT_CROSSFADE = (0.1, 0.12)  # half the width between the legs' shares at its top, and its growth per metre down
_SKIRT_SHIN_SHARE = 0.6
_SKIRT_SHIN_REACH = (0.05, -0.25)  # above the knee, where that share starts and is reached
_SKIRT_TRANSFER = (0.008, 0.05)  # the width where it is tight, and what hanging adds
_SKIRT_ROUNDS = 40  # of smoothing its directions

_SKULL_RADIUS = 0.095
_SKULL_HALF_WIDTH = 0.072  # without the ears
_SKULL_FORWARD = 0.015  # of its centre from the head joint
_HOOD_SUPPORT = (0.13, 0.3)  # it is draped over the skin within this half width, down to this far below the neck
_HOOD_SLOPES = np.radians(np.arange(89.5, 0, -6))  # of the rings over the skull
_HOOD_DROPS = np.arange(0.004, 0.85, 0.012)  # of the rings below the skull's centre
_HOOD_AROUND = 56
_HOOD_ROUNDING = (0.06, -0.08)  # above the skull's centre, where smoothing of its shape starts and is full
_HOOD_SHAPE_ROUNDS = 12
_HOOD_LOOSENING = (0.02, 0.05)  # it leaves the head between this far below the skull's centre and below the neck
_HOOD_HEAD_REACH = (0.12, 0.04)  # the head's share grows from this far below the neck to this far below the head
_HOOD_BACK_REACH = (0.2, 0.45)  # below the neck, where it passes from the upper to the middle spine
_HOOD_TRANSFER = 0.03  # what hanging adds to the width
_HOOD_ROUNDS = 20  # of smoothing its directions


def build_body(base: BaseMesh) -> tuple[BodyModel, Array]:
    """The body, and its faces' places in the atlas."""
    skeleton = Skeleton(SMPL_H, base.parents, _symmetric(base.regressor @ base.vertices))
    skin = _group(base, "body")
    cloth = _group(base, "helper-tights").subdivided().smoothed(2)
    beneath = skin.transfer(cloth.vertices, _TRANSFER_WIDTH)
    cloth = replace(cloth, directions=beneath @ skin.directions, weights=beneath @ skin.weights)
    eyes = _group(base, "helper-l-eye", "helper-r-eye").subdivided().smoothed(1)
    parts = {
        Part.SKIN: skin,
        Part.EYES: replace(eyes, weights=_weights(head=np.ones(len(eyes.vertices)))),
        Part.CLOTH: cloth,
        Part.SKIRT: _skirt(cloth, skeleton),
        Part.HAIR: _hood(skin, skeleton),
    }

    surfaces = parts.values()
    counts = {str(part): len(surface.vertices) for part, surface in parts.items()}
    vertices = np.vstack([surface.vertices for surface in surfaces], dtype=np.float32)
    faces = np.vstack([surface.faces + first for surface, first in zip(surfaces, np.cumsum([0, *counts.values()]))])
    skin_weights = SkinWeights.strongest(np.vstack([surface.weights for surface in surfaces]))
    proxy = ProxyMesh(vertices, vertices, faces, layout_of(vertices, faces, counts), skin_weights)
    moves = np.vstack([surface.directions for surface in surfaces]).reshape(len(vertices), -1, 3).swapaxes(0, 1)
    directions = np.concatenate([moves, _symmetric(base.regressor @ base.directions)], axis=1, dtype=np.float32)
    body = BodyModel(Body(complete({}), proxy, skeleton), base.direction_names, directions, base.vertices)
    return body, np.vstack([_into_square(surface.uvs, part) for part, surface in parts.items()], dtype=np.float32)


def skin_texture_uvs(face_uvs: Array) -> Array:
    """Coordinates in MakeHuman's skin textures, from the skin's coordinates in the atlas."""
    return face_uvs / _UV_SQUARES[Part.SKIN][2]


def _symmetric(joints: Array) -> Array:
    opposite = [SMPL_H.index(mirrored(name)) for name in SMPL_H]
    return (joints + joints[..., opposite, :] * (-1, 1, 1)) / 2


def _into_square(uvs: Array, part: Part) -> Array:
    left, bottom, side = _UV_SQUARES[part]
    if part != Part.SKIN:  # skins are read with these coordinates, so theirs keep their margins
        uvs = (uvs - uvs.min(axis=(0, 1))) / np.ptp(uvs, axis=(0, 1))
    return uvs * side + (left, bottom)


def _group(base: BaseMesh, *names: str) -> Surface:
    chosen = np.isin(base.groups, names)
    used, faces = np.unique(base.faces[chosen], return_inverse=True)
    directions = base.directions[:, used].swapaxes(0, 1).reshape(len(used), -1)
    uvs = base.uvs[chosen]
    return Surface(base.vertices[used], faces.reshape(-1, 3), uvs, directions, base.weights[used])


def _weights(**joints: Array) -> Array:
    zero = np.zeros_like(next(iter(joints.values())))
    return np.stack([joints.get(name, zero) for name in SMPL_H], axis=1)


def _partly_smoothed(values: Array, faces: Array, amounts: Array, rounds: int) -> Array:
    return values + amounts[:, None] * (smoothed(values, faces, rounds) - values)


def _skirt(cloth: Surface, skeleton: Skeleton) -> Surface:
    pelvis = skeleton.joint("pelvis")
    knee = skeleton.joint("left_knee")[2]
    top = pelvis[2] + SKIRT_TOP
    x, _, z = cloth.vertices.T
    legs = cloth.vertices[(z < top + _SKIRT_SUPPORT[0]) & (z > knee - _SKIRT_SUPPORT[1]) & (abs(x) < HIPS_HALF_WIDTH)]
    origins = np.array([(0, pelvis[1], level) for level in np.arange(top + _SKIRT_OVERLAP, 0, -_SKIRT_RING_STEP)])
    skirt = draped(legs, origins, np.zeros(len(origins)), _SKIRT_AROUND).smoothed(2)

    x, _, z = skirt.vertices.T
    hanging = smoothstep(top - _SKIRT_LOOSENING[0], top - _SKIRT_LOOSENING[1], z)
    # Shares change slowly from one leg to the other, or every stride would tear the cloth between them.
    left = smoothstep(-1, 1, x / (_SKIRT_CROSSFADE[0] + _SKIRT_CROSSFADE[1] * (top - z)))
    thigh = smoothstep(top, top - _SKIRT_THIGH_REACH, z)
    shin = _SKIRT_SHIN_SHARE * smoothstep(knee + _SKIRT_SHIN_REACH[0], knee + _SKIRT_SHIN_REACH[1], z)
    loose = _weights(
        pelvis=1 - thigh,
        left_hip=thigh * left * (1 - shin),
        right_hip=thigh * (1 - left) * (1 - shin),
        left_knee=left * shin,
        right_knee=(1 - left) * shin,
    )
    beneath = cloth.transfer(skirt.vertices, _SKIRT_TRANSFER[0] + _SKIRT_TRANSFER[1] * hanging)
    weights = loose * hanging[:, None] + beneath @ cloth.weights * (1 - hanging[:, None])
    directions = _partly_smoothed(beneath @ cloth.directions, skirt.faces, hanging, _SKIRT_ROUNDS)
    return replace(skirt, directions=directions, weights=weights)


def _hood(skin: Surface, skeleton: Skeleton) -> Surface:
    head = skeleton.joint("head")
    neck = skeleton.joint("neck")[2]
    x, y, z = skin.vertices.T
    center = np.array([0, head[1] - _SKULL_FORWARD, z.max() - _SKULL_RADIUS])
    ears_and_nose = (z > neck) & (z < center[2]) & ((abs(x) > _SKULL_HALF_WIDTH) | (y < center[1] - _SKULL_RADIUS))
    bust = skin.vertices[(abs(x) < _HOOD_SUPPORT[0]) & (z > neck - _HOOD_SUPPORT[1]) & ~ears_and_nose]
    origins = np.vstack([np.tile(center, (len(_HOOD_SLOPES), 1)), center - _HOOD_DROPS[:, None] * (0, 0, 1)])
    hood = draped(bust, origins, np.append(_HOOD_SLOPES, np.zeros(len(_HOOD_DROPS))), _HOOD_AROUND)
    rounding = smoothstep(center[2] + _HOOD_ROUNDING[0], center[2] + _HOOD_ROUNDING[1], hood.vertices[:, 2])
    vertices = _partly_smoothed(hood.vertices, hood.faces, rounding, _HOOD_SHAPE_ROUNDS)

    z = vertices[:, 2]
    hanging = smoothstep(center[2] - _HOOD_LOOSENING[0], neck - _HOOD_LOOSENING[1], z)
    with_head = smoothstep(neck - _HOOD_HEAD_REACH[0], head[2] - _HOOD_HEAD_REACH[1], z)
    low = smoothstep(neck - _HOOD_BACK_REACH[0], neck - _HOOD_BACK_REACH[1], z)
    weights = _weights(head=with_head, spine3=(1 - with_head) * (1 - low), spine2=low)
    beneath = skin.transfer(vertices, _TRANSFER_WIDTH + _HOOD_TRANSFER * hanging)
    directions = _partly_smoothed(beneath @ skin.directions, hood.faces, hanging, _HOOD_ROUNDS)
    return replace(hood, vertices=vertices, directions=directions, weights=weights)
