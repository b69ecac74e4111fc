"""Sizes Gaussians so that a surface is closed in every pose and ends cleanly at its hems."""

import numpy as np
from scipy.spatial import KDTree

from shellsplat.body.body import Body
from shellsplat.body.pose import Pose
from shellsplat.body.rest import t_pose
from shellsplat.body.skinning import SkinWeights, skin
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.core.gaussians import Gaussians

SPREAD = 0.64  # standard deviation in spacings: the least at which neighbours let almost no light between them
_AROUND = np.stack([np.cos(np.arange(16) * np.pi / 8), np.sin(np.arange(16) * np.pi / 8)], axis=1)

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
    round_variance = areas / 0.75**0.5 * SPREAD**2
    variances, axes = np.linalg.eigh(covariances * (SPREAD / 0.2635) ** 2)
    # A cell's few samples make a round one look a little oval. Keep only what stands out from that noise.
    ratio = np.log(np.maximum(variances / round_variance[:, None], 0.05))
    ratio = np.sign(ratio) * (np.abs(ratio) - 0.45).clip(0) * 1.25
    return _compose(axes, round_variance[:, None] * np.exp(ratio))


def trimmed(covariances: Array, means: Array, planes: Array, points: Array) -> Array:
    """Narrows Gaussians that would spill past the edge of the surface that `points` sample. `planes` is [N, 3, 3]."""
    sigma = np.sqrt(np.linalg.eigvalsh(covariances)[:, 1])
    nearby = KDTree(points, balanced_tree=False).query(means, k=40, workers=-1)[1].clip(None, len(points) - 1)
    away = (points[nearby] - means[:, None].astype(np.float32)) @ planes.astype(np.float32)
    away[np.abs(away[..., 2]) > 1.2 * sigma[:, None]] = 0
    extents = (_AROUND.astype(np.float32) @ away[..., :2].mT).max(axis=2)
    # The search may have run out of neighbours rather than of surface.
    extents[extents > 0.62 * extents.max(axis=1, keepdims=True)] = np.inf
    for _ in range(2):
        widths = np.sqrt(np.einsum("ki,nij,kj->nk", _AROUND, covariances, _AROUND))
        allowed = np.maximum(extents / 1.25 + 0.1 * sigma[:, None], 0.3 * sigma[:, None]) / widths
        tightest = _AROUND[allowed.argmin(axis=1)]
        squeeze = np.eye(2) - (1 - allowed.min(axis=1).clip(None, 1))[:, None, None] * _outer(tightest)
        covariances = squeeze @ covariances @ squeeze
    return covariances


def slack(means: Array, planes: Array, skin_weights: SkinWeights, figure: Body) -> Array:
    """Covariance to add, [N, 2, 2], for the gaps that open between neighbours as the body moves."""
    count = len(means)
    neighbours = KDTree(means).query(means, k=min(7, count), workers=-1)[1].reshape(count, -1)
    lengths = np.linalg.norm(means[neighbours] - means[:, None], axis=2)
    skeleton, to_bind = t_pose(figure.skeleton)
    points = means.astype(np.float32)
    upright = np.tile(rotations.IDENTITY.astype(np.float32), (count, 1))
    rest = skin(Gaussians(points, upright, points, points, points), skin_weights, to_bind, undo=True)
    widest = np.zeros((count, 3))
    for pose in (*_POSES, *(pose.mirrored() for pose in _POSES)):
        posed = skin(rest, skin_weights, skeleton.transforms(pose))
        sides = posed.means[neighbours] - posed.means[:, None]
        longer = (np.sqrt(dot(sides, sides)) ** 2 - (1.15 * lengths) ** 2).clip(0)
        worst = longer.argmax(axis=1)
        gap = normalized(sides[np.arange(count), worst]) * np.sqrt(longer.max(axis=1))[:, None]
        gap = rotations.rotate(rotations.inverse(posed.quats), gap)
        widest = np.where((dot(gap, gap) > dot(widest, widest))[:, None], gap, widest)
    size = np.minimum(0.45 * np.sqrt(dot(widest, widest)), 1.3 * lengths.mean(axis=1))
    return _outer(normalized(np.einsum("ni,nij->nj", widest, planes)[:, :2]) * size[:, None])


def decompose(covariances: Array) -> tuple[Array, Array]:
    """Standard deviations along two axes, and the least angle that turns the plane's axes onto them."""
    xx, xy, yy = covariances[:, 0, 0], covariances[:, 0, 1], covariances[:, 1, 1]
    radius, sign = np.hypot((xx - yy) / 2, xy), np.where(xx >= yy, 1, -1)
    variances = ((xx + yy) / 2)[:, None] + (sign * radius)[:, None] * (1, -1)
    angles = np.where(radius > 0.02 * (xx + yy), np.arctan2(2 * sign * xy, np.abs(xx - yy)) / 2, 0)
    return np.sqrt(variances.clip(1e-9)), angles


def _outer(vectors: Array) -> Array:
    return vectors[:, :, None] * vectors[:, None, :]


def _compose(axes: Array, variances: Array) -> Array:
    return axes * variances[:, None] @ axes.mT
