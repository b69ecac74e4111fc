"""Sizes Gaussians so that a surface is closed in every pose and ends cleanly at its hems."""

import numpy as np
from scipy.spatial import KDTree

from shellsplat.body.body import Body
from shellsplat.body.build.scattering import CELL_AREA
from shellsplat.body.pose import Pose
from shellsplat.body.skinning import SkinWeights, blended_quats, skin_points, unskin_points
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, dot, normalized

SPREAD = 0.64  # standard deviation in spacings: the least at which neighbours let almost no light between them
_CELL_SPREAD = 0.2635  # the standard deviation of a hexagonal cell itself
_LEAST_VARIANCE = 0.05  # as a share of a round cell's
_OVAL_NOISE = 0.45  # in the logarithm of a variance: how oval a round cell's few samples make it look
_OVAL_GAIN = 1.25
_ROUND = 0.02  # the anisotropy under which an ellipse has no direction

# Hems.
_ANGLES = np.arange(16) * np.pi / 8
_AROUND = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)
_HEM_NEIGHBOURS = 40
_SAME_SHEET = 1.2  # standard deviations off a Gaussian's plane
_OPEN_SIDE = 0.62  # a side whose samples reach this share of the farthest has run out of neighbours, not of surface
_HEM_DISTANCE = 1.25  # standard deviations from a Gaussian's centre to the hem
_HEM_SLACK = 0.1  # of the untrimmed standard deviation
_NARROWEST = 0.3  # likewise

# Stretching.
_STRETCH_NEIGHBOURS = 7  # with the Gaussian itself
_FREE_STRETCH = 1.15  # that neighbours' overlap hides
_GAP_SHARE = 0.45  # of a gap's width, as a standard deviation
_WIDEST_MARGIN = 1.3  # mean distances to the neighbours

# Everyday extremes. Each is also taken mirrored.
_POSES = (
    Pose.from_degrees(
        left_hip=(-38, 0, 0), left_knee=(20, 0, 0), right_hip=(22, 0, 0), right_knee=(60, 0, 0),
        left_shoulder=(25, 80, 0), right_shoulder=(0, 25, 0), right_elbow=(0, 0, 100), neck=(0, 0, 15), head=(0, 0, 25),
        left_ankle=(20, 0, 0), right_ankle=(-15, 0, 0), left_foot=(-25, 0, 0), spine1=(12, 0, 0), spine2=(8, 0, 10),
    ),
    Pose.from_degrees(
        left_hip=(-65, 0, 0), left_knee=(95, 0, 0), left_shoulder=(0, 0, -70), right_shoulder=(0, -80, 0),
        head=(-18, 0, 0), left_wrist=(0, 35, 0), right_wrist=(0, 35, 0), spine2=(0, 10, 0),
        **{f"left_{finger}{bone}": (0, 55, 0) for finger in ("index", "middle", "ring", "pinky") for bone in (1, 2, 3)},
    ),
)  # fmt: skip


def from_cells(covariances: Array, areas: Array) -> Array:
    """In-plane covariances [N, 2, 2] of Gaussians, from those of the cells they stand for and the cells' areas."""
    round_variance = (areas / CELL_AREA * SPREAD**2)[:, None]
    variances, axes = np.linalg.eigh(covariances * (SPREAD / _CELL_SPREAD) ** 2)
    ratio = np.log(np.maximum(variances / round_variance, _LEAST_VARIANCE))
    ratio = np.sign(ratio) * (np.abs(ratio) - _OVAL_NOISE).clip(0) * _OVAL_GAIN
    return compose(axes, round_variance * np.exp(ratio))


def trimmed(covariances: Array, means: Array, planes: Array, points: Array) -> Array:
    """Narrows Gaussians that would spill past the edge of the surface that `points` sample. `planes` is [N, 3, 3]."""
    sigma = np.sqrt(np.linalg.eigvalsh(covariances)[:, 1:])
    tree = KDTree(points, balanced_tree=False)
    nearby = tree.query(means, k=_HEM_NEIGHBOURS, workers=-1)[1].clip(None, len(points) - 1)
    local = (points[nearby] - means[:, None].astype(np.float32)) @ planes.astype(np.float32)
    local[np.abs(local[..., 2]) > _SAME_SHEET * sigma] = 0
    extents = (_AROUND.astype(np.float32) @ local[..., :2].mT).max(axis=2)
    extents[extents > _OPEN_SIDE * extents.max(axis=1, keepdims=True)] = np.inf
    for _ in range(2):  # a corner has two hems
        widths = np.sqrt(np.einsum("ki,nij,kj->nk", _AROUND, covariances, _AROUND))
        allowed = np.maximum(extents / _HEM_DISTANCE + _HEM_SLACK * sigma, _NARROWEST * sigma) / widths
        tightest = _AROUND[allowed.argmin(axis=1)]
        squeeze = np.eye(2) - (1 - allowed.min(axis=1).clip(None, 1))[:, None, None] * _outer(tightest)
        covariances = squeeze @ covariances @ squeeze
    return covariances


def stretch_margin(means: Array, planes: Array, skin_weights: SkinWeights, body: Body) -> Array:
    """Covariance to add, [N, 2, 2], for gaps that open between directly skinned neighbours, as in crowds."""
    count = len(means)
    neighbours = KDTree(means).query(means, k=min(_STRETCH_NEIGHBOURS, count), workers=-1)[1].reshape(count, -1)
    lengths = np.linalg.norm(means[neighbours] - means[:, None], axis=2)
    at_rest = unskin_points(means, skin_weights, body.rest.to_bind)
    rest_to_bind = blended_quats(skin_weights, body.rest.to_bind)
    widest = np.zeros((count, 3))
    for pose in (*_POSES, *(pose.mirrored() for pose in _POSES)):
        transforms = body.rest.skeleton.transforms(pose)
        posed = skin_points(at_rest, skin_weights, transforms)
        sides = posed[neighbours] - posed[:, None]
        longer = (dot(sides, sides) - (_FREE_STRETCH * lengths) ** 2).clip(0)
        gap = normalized(sides[np.arange(count), longer.argmax(axis=1)]) * np.sqrt(longer.max(axis=1))[:, None]
        to_bind = rotations.multiply(rest_to_bind, rotations.inverse(blended_quats(skin_weights, transforms)))
        gap = rotations.rotate(to_bind, gap)
        widest = np.where((dot(gap, gap) > dot(widest, widest))[:, None], gap, widest)
    size = np.minimum(_GAP_SHARE * np.sqrt(dot(widest, widest)), _WIDEST_MARGIN * lengths.mean(axis=1))
    return _outer(normalized(np.einsum("ni,nij->nj", widest, planes)[:, :2]) * size[:, None])


def decompose(covariances: Array) -> tuple[Array, Array]:
    """Standard deviations along two axes, and the least angle that turns the plane's axes onto them."""
    (xx, xy), (_, yy) = covariances.transpose(1, 2, 0)
    radius = np.hypot((xx - yy) / 2, xy)
    sign = np.where(xx >= yy, 1, -1)
    variances = ((xx + yy) / 2)[:, None] + (sign * radius)[:, None] * (1, -1)
    angles = np.where(radius > _ROUND * (xx + yy), np.arctan2(2 * sign * xy, np.abs(xx - yy)) / 2, 0)
    return np.sqrt(variances.clip(1e-9)), angles


def compose(axes: Array, eigenvalues: Array) -> Array:
    """The inverse of `np.linalg.eigh`."""
    return axes * eigenvalues[:, None] @ axes.mT


def _outer(vectors: Array) -> Array:
    return vectors[:, :, None] * vectors[:, None, :]
