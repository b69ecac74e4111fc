"""A dressed avatar with fewer Gaussians, which follow the proxy mesh as the others did."""

from dataclasses import replace

import numpy as np

from shellsplat.avatar.deforming import edges_and_normal
from shellsplat.avatar.dressing import Dressed
from shellsplat.avatar.lod import Level, merge
from shellsplat.avatar.state import Merged
from shellsplat.body.joints import HANDS, SIGNS
from shellsplat.body.pose import Pose
from shellsplat.core.arrays import Array, dot, nearest_points

_LIMBS_APART = 0.15  # metres that each side's limbs are moved outwards
_GRADIENT_WEIGHT = 3.0  # how much a member's deformation counts, against its distance from the group's centre
# Between them, they bend every joint of the limbs.
_BENT = Pose.from_degrees(
    left_shoulder=(0, -50, 0),
    left_elbow=(0, 0, -50),
    left_hip=(-45, 0, 0),
    left_knee=(50, 0, 0),
    right_shoulder=(0, -75, 0),
    right_hip=(20, 0, 0),
    right_ankle=(25, 0, 0),
    **{finger: (0, 50 * SIGNS[finger], 0) for finger in HANDS},
)
_TRIAL_POSES = (_BENT, _BENT.mirrored())
_DARKEST = 0.01  # occlusion that is divided by
_REGULAR = 1e-12  # which lets a triangle without area be inverted
_PIECES_APART = 10.0  # metres, along a fourth axis


def restored(dressed: Dressed, merged: Merged) -> tuple[Dressed, Array]:
    """Like `simplified`, with merged Gaussians that are known already."""
    nearest = merged.nearest.clip(0, len(dressed.gaussians) - 1)
    members = dressed.gaussians[nearest]
    albedo = merged.gaussians.colors / members.attributes["occlusion"].clip(_DARKEST)[:, None]
    gaussians = replace(merged.gaussians, attributes={**members.attributes, "albedo": albedo})
    places = np.column_stack([dressed.gaussians.means, _PIECES_APART * dressed.labels.pieces])
    owners = nearest_points(places[nearest], places)
    owners[nearest] = np.arange(len(nearest))
    labels = dressed.labels[nearest]
    return replace(dressed, gaussians=gaussians, binding=dressed.binding[nearest], labels=labels), owners


def simplified(dressed: Dressed, count: int | None) -> tuple[Dressed, Array]:
    """Merged down to at most `count`. Also returns, for each Gaussian, the merged one that stands for it."""
    if count is None or count >= len(dressed.gaussians):
        return dressed, np.arange(len(dressed.gaussians))
    (level,) = merge(dressed.gaussians, dressed.labels.pieces, [count], spread_apart(dressed))
    typical = _typical_members(dressed, level)
    binding = dressed.binding[typical]
    labels = dressed.labels[typical]
    return replace(dressed, gaussians=level.gaussians, binding=binding, labels=labels), level.owners


def _typical_members(dressed: Dressed, level: Level) -> Array:
    """[M] the member whose triangle moves most as its whole group does, and stretches least.

    The nearest may lie in a crease or on a finger, from where it would swing or stretch a large Gaussian into a spike.
    """
    owners = level.owners
    away = dressed.gaussians.means - level.gaussians.means[owners]
    costs = dot(away, away)
    extents = dot(level.gaussians.scales, level.gaussians.scales)[owners]
    triangles = dressed.binding.triangles
    faces = dressed.proxy.faces
    to_edges = np.linalg.inv(edges_and_normal(dressed.proxy.vertices[faces].astype(float)) + _REGULAR * np.eye(3))
    for pose in _TRIAL_POSES:
        gradients = (edges_and_normal(dressed.vertices(pose)[faces]) @ to_edges).astype(np.float32)
        strains = np.square(gradients.mT @ gradients - np.eye(3)).sum(axis=(1, 2))
        followed = gradients.reshape(len(faces), -1)[triangles]
        unlike = followed - level.mean(followed)[owners]
        costs += _GRADIENT_WEIGHT * extents * (dot(unlike, unlike) + strains[triangles])
    return level.least(np.nan_to_num(costs))


def spread_apart(dressed: Dressed) -> Array:
    """[N, 3] the means with the limbs moved outwards, so that no merged Gaussian spans both legs."""
    skeleton = dressed.skeleton
    skin_weights = dressed.rig.skin_weights
    signs = np.array([SIGNS.get(skeleton.names[driver], 0) for driver in skeleton.drivers], np.float32)
    sides = (signs[skin_weights.joints] * skin_weights.weights).sum(axis=1)
    points = dressed.gaussians.means.copy()
    points[:, 0] += _LIMBS_APART * dressed.proxy.at(sides, dressed.binding.triangles, dressed.binding.barys)
    return points
