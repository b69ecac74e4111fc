"""The keypoints of a hand, from close views of only what is near it. Space is in metres."""

import numpy as np
from scipy.spatial import KDTree

from shellsplat.core.arrays import normalized
from shellsplat.core.gaussians import Gaussians
from shellsplat.importing.person.keypoints import HAND, HANDS
from shellsplat.importing.person.landmark_models import HAND_SIDE, hand_landmarks
from shellsplat.importing.person.scan import Keypoint
from shellsplat.importing.person.stick_figure import StickFigure
from shellsplat.importing.person.triangulation import Sightings, Triangulated, triangulate
from shellsplat.importing.person.views import View, background_for, ring, sketch

_LENGTH = 0.108  # of a hand, in standing heights
_SPAN = 1.9  # of a picture, in hand lengths, as are the next three
_ROUGH_REACH = 0.75
_REACH = 0.16  # round the bones of a hand that has been found
_TOLERANCE = 0.05
_SKETCH = 12_000
_LEAST_GAUSSIANS = 100
_LEAST_SCORE = 0.5
_LEAST_VIEWS = 3
_LEAST_AGREEMENT = 0.55  # of a whole hand
_LEAST_CONFIDENCE = 0.4  # of one keypoint
_BURIED = 0.09  # hand lengths from the nearest Gaussian, within which a finger's keypoint lies
_PALM_LENGTHS = (0.35, 0.7)  # from the wrist to the middle knuckle, in hand lengths
_FIRST_RING = ((0, 0), (45, 0), (90, 0), (135, 0), (180, 0), (225, 0), (270, 0), (315, 0))
_SECOND_RING = ((0, 0), (40, 15), (-40, 15), (70, -10), (-70, -10), (180, 0), (140, -15), (-140, -15), (180, 40))
_WRIST, _INDEX, _MIDDLE, _PINKY = (HAND.index(part) for part in ("wrist", "index1", "middle1", "pinky1"))


def hand_keypoints(gaussians: Gaussians, figure: StickFigure, side: str) -> dict[str, Keypoint]:
    """None at all, unless several views agree on a hand of the right size that lies within the Gaussians."""
    length = _LENGTH * figure.height
    elbow, wrist, index, pinky = (figure.points[f"{side}_{part}"] for part in ("elbow", "wrist", "index", "pinky"))
    pointing = normalized(normalized((index + pinky) / 2 - wrist) + normalized(wrist - elbow) / 2)
    center = wrist + 0.4 * length * pointing
    offsets = gaussians.means - center.astype(np.float32)
    rows = np.flatnonzero(np.einsum("ni,ni->n", offsets, offsets) < (_ROUGH_REACH * length) ** 2)
    if len(rows) < _LEAST_GAUSSIANS:
        return {}
    near = sketch(gaussians, rows, _SKETCH)
    across = np.linalg.svd(pointing[None])[2][1]
    rough = _triangulated(near, ring(_FIRST_RING, across, pointing, center, _SPAN * length, HAND_SIDE), length)
    if rough is None:
        return {}
    points = rough.points
    pointing = normalized(points[_MIDDLE] - points[_WRIST])
    palm = np.cross(pointing, points[_INDEX] - points[_PINKY])
    bones = np.vstack([points, (points[1:] + points[_WRIST]) / 2, 1.3 * points[_WRIST] - 0.3 * points[_MIDDLE]])
    alone = near[KDTree(bones).query(near.means)[0] < 1.5 * _REACH * length]
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    found = _triangulated(alone, ring(_SECOND_RING, palm, pointing, middle, _SPAN * length, HAND_SIDE), length)
    if found is None:
        return {}
    points, shares, _ = found
    shares = shares * (
        KDTree(near.means).query(points)[0] < np.where(np.arange(len(HAND)) < 2, 2, 1) * _BURIED * length
    )
    palm_length = np.linalg.norm(points[_MIDDLE] - points[_WRIST]) / length
    if shares.mean() < _LEAST_AGREEMENT or not _PALM_LENGTHS[0] < palm_length < _PALM_LENGTHS[1]:
        return {}
    named = zip(HANDS[side], points, shares.tolist())
    return {name: Keypoint(point, share) for name, point, share in named if share > _LEAST_CONFIDENCE}


def _triangulated(gaussians: Gaussians, views: list[View], length: float) -> Triangulated | None:
    background = background_for(gaussians)
    seen = [(view, hand_landmarks(view.draw(gaussians, background)[0])) for view in views]
    seen = [(view, found) for view, found in seen if found.score > _LEAST_SCORE]
    if len(seen) < _LEAST_VIEWS:
        return None
    sightings = Sightings(
        np.array([view.lifted(found.points[:, :2]) for view, found in seen]),
        np.array([view.axes[2] for view, _ in seen]),
        np.array([found.score * found.visibility for _, found in seen]),
    )
    guesses = [view.lifted(found.points - (0, 0, found.points[:, 2].mean())) for view, found in seen]
    return max(
        (triangulate(sightings, guess, _TOLERANCE * length) for guess in guesses), key=lambda each: each.shares.sum()
    )
