"""The keypoints of a hand, from close views of only what is near it. Space is in metres."""

import numpy as np
from scipy.spatial import KDTree

from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.core.gaussians import Gaussians
from shellsplat.importing.person.keypoints import HAND, HANDS
from shellsplat.importing.person.landmark_models import HAND_SIDE, hand_landmarks
from shellsplat.importing.person.scan import Keypoint
from shellsplat.importing.person.stick_figure import StickFigure
from shellsplat.importing.person.triangulation import Sightings, Triangulated, triangulate
from shellsplat.importing.person.views import View, background_for, ring, sketch

_LENGTH = 0.108  # of a hand, in standing heights
_SPAN = 2.0  # of a picture, in lengths of what it shows
# In hand lengths.
_FIST = 0.65
_ROUGH_REACH = 0.8
_INLINE = 0.35  # round the line along which the body's model has the hand point
_REACH = 0.24  # round the bones of a hand that has been found
_TOLERANCE = 0.05
_WRIST_GAP = 0.45  # between the two models' wrists
_DEPTHS = np.array([0.18 if part in ("wrist", "thumb1") else 0.1 for part in HAND])  # of keypoints under the skin
_PALM_LENGTHS = (0.35, 0.7)  # from the wrist to the middle knuckle

_NOSE_RADIUS = 0.03
_DARKEST = 0.05  # added to colours, as black has no hue
_SAME_HUE = np.cos(np.radians(6))
_SAME_BRIGHTNESS = np.log(2.2)
_MOSTLY_BARE = 0.85
_SKETCH = 12_000
_LEAST_GAUSSIANS = 100
_LEAST_SCORE = 0.5
_LEAST_VIEWS = 3
_LEAST_AGREEMENT = 0.55  # of a whole hand
_LEAST_CONFIDENCE = 0.4  # of one keypoint
_FIRST_RING = ((0, 0), (45, 0), (90, 0), (135, 0), (180, 0), (225, 0), (270, 0), (315, 0))
_SECOND_RING = ((0, 0), (40, 15), (-40, 15), (70, -10), (-70, -10), (180, 0), (140, -15), (-140, -15), (180, 40))
_WRIST, _INDEX, _MIDDLE, _PINKY = (HAND.index(part) for part in ("wrist", "index1", "middle1", "pinky1"))


def hand_keypoints(gaussians: Gaussians, figure: StickFigure, side: str) -> dict[str, Keypoint]:
    """None at all, unless several views agree on a hand of the right size that lies within the Gaussians."""
    length = _LENGTH * figure.height
    elbow, wrist, index, pinky = (figure.points[f"{side}_{part}"] for part in ("elbow", "wrist", "index", "pinky"))
    pointing = normalized(normalized((index + pinky) / 2 - wrist) + normalized(wrist - elbow) / 2)
    rows = _within(gaussians, wrist + 0.35 * length * pointing, _ROUGH_REACH * length)
    face = _within(gaussians, figure.points["nose"], _NOSE_RADIUS)
    attempts = [rows]
    if len(face):  # a hand that presses on clothes shows better without them
        bare = rows[_resembles(gaussians.colors[rows], np.median(gaussians.colors[face], axis=0))]
        attempts += [bare] if len(bare) < _MOSTLY_BARE * len(rows) else []
    for attempt in (each for each in attempts if len(each) >= _LEAST_GAUSSIANS):
        if found := _hand(sketch(gaussians, attempt, _SKETCH), wrist, pointing, length):
            named = zip(HANDS[side], found.points, found.shares.tolist())
            return {name: Keypoint(point, share) for name, point, share in named if share > _LEAST_CONFIDENCE}
    return {}


def _within(gaussians: Gaussians, center: Array, radius: float) -> Array:
    offsets = gaussians.means - center.astype(np.float32)
    return np.flatnonzero(dot(offsets, offsets) < radius**2)


def _resembles(colors: Array, skin: Array) -> Array:
    """[N] in hue, and roughly in brightness."""
    lifted = colors.clip(0) + _DARKEST
    usual = skin.clip(0) + _DARKEST
    brightness = np.log(lifted.sum(axis=1) / usual.sum())
    return (normalized(lifted) @ normalized(usual) > _SAME_HUE) & (np.abs(brightness) < _SAME_BRIGHTNESS)


def _hand(near: Gaussians, wrist: Array, pointing: Array, length: float) -> Triangulated | None:
    # The body's wrist is rough, and a fist is short, so the first pictures are framed by where the Gaussians end.
    along = (near.means - wrist) @ pointing
    beside = near.means - wrist - along[:, None] * pointing
    is_inline = dot(beside, beside) < (_INLINE * length) ** 2
    if not is_inline.any():
        return None
    tip = float(np.quantile(along[is_inline], 0.99))
    extent = min(max(tip, _FIST * length), length)
    center = wrist + beside[is_inline].mean(axis=0) + (min(tip, extent) - extent / 2) * pointing
    across = np.linalg.svd(pointing[None])[2][1]
    rough = _triangulated(near, ring(_FIRST_RING, across, pointing, center, _SPAN * extent, HAND_SIDE), length)
    if rough is None:
        return None

    points = rough.points
    pointing = normalized(points[_MIDDLE] - points[_WRIST])
    palm = np.cross(pointing, points[_INDEX] - points[_PINKY])
    bones = np.vstack([points, (points[1:] + points[_WRIST]) / 2, points[_WRIST] - _REACH * length * pointing])
    alone = near[KDTree(bones).query(near.means)[0] < _REACH * length]
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    span = _SPAN * max(np.ptp(points @ pointing), _FIST * length)
    found = _triangulated(alone, ring(_SECOND_RING, palm, pointing, middle, span, HAND_SIDE), length)
    if found is None:
        return None

    shares = found.shares * (KDTree(near.means).query(found.points)[0] < _DEPTHS * length)
    palm_length = np.linalg.norm(found.points[_MIDDLE] - found.points[_WRIST]) / length
    is_sound = shares.mean() > _LEAST_AGREEMENT and _PALM_LENGTHS[0] < palm_length < _PALM_LENGTHS[1]
    is_attached = np.linalg.norm(found.points[_WRIST] - wrist) < _WRIST_GAP * length  # the other hand may be near
    return found._replace(shares=shares) if is_sound and is_attached else None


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
    results = [triangulate(sightings, guess, _TOLERANCE * length) for guess in guesses]
    return max(results, key=lambda result: result.shares.sum())
