"""Finds a body among Gaussians, in any orientation and unit, and triangulates its keypoints."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians
from shellsplat.importing.person import keypoints
from shellsplat.importing.person.keypoints import BODY, opposite
from shellsplat.importing.person.landmark_models import BODY_SIDE, DETECTOR_SIDE, body_landmarks, detect_person
from shellsplat.importing.person.stick_figure import StickFigure
from shellsplat.importing.person.triangulation import Sightings, triangulate
from shellsplat.importing.person.views import Angles, View, background_for, ring

_MARGIN = 1.25  # of a picture round the circle that holds the body, as the model was trained
_BEYOND = 0.09  # standing heights from the outermost keypoint to that circle
_LEAST_DETECTION = 0.3
_LEAST_SCORE = 0.5
_TOLERANCE = 0.02  # standing heights by which views may disagree
_HIDDEN_WEIGHT = 0.1  # of a landmark that the model cannot see
_DEPTH_TRUST = 0.4  # the model exaggerates depth
_TRUNK_DEPTH = 0.06  # standing heights from the skin to the middle of the trunk
_REACH = 0.2  # standing heights round a guess, beyond which nothing is drawn
_FIRST_RING = ((0, 0), (50, 0), (-50, 0), (100, 0), (-100, 0), (180, 0))
_SECOND_RING = (
    (0, 0), (20, 15), (-20, -10), (40, -10), (-40, 15), (65, 10), (-65, 0), (90, 0), (-90, 10), (130, 10), (-130, 0),
    (165, 0), (-165, 10),
)  # fmt: skip
_MIRROR = np.array([BODY.index(opposite(name)) for name in BODY])
_SWAPS = [
    np.where(np.isin(BODY, group), _MIRROR, np.arange(len(BODY)))
    for group in (BODY, keypoints.FACE, keypoints.ARMS, keypoints.LEGS, keypoints.LEGS[2:])
]
_MAIN = [name for name in BODY if name.endswith(("nose", "shoulder", "elbow", "wrist", "hip", "knee", "ankle"))]
_LEAST_AGREEMENT = 0.48
_GOOD_AGREEMENT = 0.62
_HOPELESS = 0.35
_ROUNDS = 2
_MOST_GUESSES = 4
_PROPORTIONS = (0.3, 0.11, 0.19)  # of the trunk, the neck and the shoulders' width, in standing heights
_VARIETY = (0.35, 0.7, 0.5)  # of those, as shares
_HOLLOW = 0.13  # standing heights from a keypoint to the nearest Gaussian, at most, as under a gown


def agreement(figure: StickFigure) -> float:
    return float(np.mean([figure.confidences[name] for name in _MAIN]))


def find_figure(gaussians: Gaussians) -> StickFigure | None:
    """Rough keypoints of one person, if several views agree on one."""
    background = background_for(gaussians)
    best = None
    for guess in islice(_guesses(gaussians, background), _MOST_GUESSES):
        figure = _settled(gaussians, background, guess)
        if agreement(figure) > (agreement(best) if best else _LEAST_AGREEMENT) and _is_whole(figure, gaussians.means):
            best = figure
            if agreement(best) > _GOOD_AGREEMENT:
                break
    return best


def _settled(gaussians: Gaussians, background: Array, figure: StickFigure) -> StickFigure:
    """A poor guess frames the views badly, so a doubtful result is tried again as the guess."""
    for _ in range(_ROUNDS):
        near = gaussians[figure.clearance(gaussians.means) < _REACH]
        figure = _triangulated(near, background, figure, _FIRST_RING)
        if not (_HOPELESS < agreement(figure) < _GOOD_AGREEMENT and figure.is_solid):
            break
    return figure


def refined(gaussians: Gaussians, figure: StickFigure) -> StickFigure:
    """From more views, framed by the rough keypoints."""
    return _triangulated(gaussians, background_for(gaussians), figure, _SECOND_RING)


def _is_whole(figure: StickFigure, points: Array) -> bool:
    """Whether it has a person's proportions, and Gaussians from its head to its feet. The model imagines the rest."""
    if not figure.is_solid:
        return False
    head = figure.middle("ear")
    bones = [figure.trunk, head - figure.middle("shoulder"), np.subtract(*figure.pair("shoulder"))]
    shares = np.linalg.norm(bones, axis=1) / figure.height
    gaps = [np.linalg.norm(points - end, axis=1).min() for end in (head, figure.middle("hip"), *figure.pair("ankle"))]
    return bool((np.abs(shares / _PROPORTIONS - 1) < _VARIETY).all() and max(gaps) < _HOLLOW * figure.height)


def _guesses(gaussians: Gaussians, background: Array) -> Iterator[StickFigure]:
    """Figures from single views along the principal axes, with either end of the longest uppermost."""
    points = gaussians.means.astype(float)
    offsets = points - np.median(points, axis=0)
    distances = np.linalg.norm(offsets, axis=1)
    core = points[distances <= 2 * np.quantile(distances, 0.8)]
    thin, wide, long = axes = np.linalg.eigh(np.cov(core.T))[1].T
    low, high = np.quantile(core @ axes.T, (0.002, 0.998), axis=0)
    span = _MARGIN * (high - low).max()
    for forward in (thin, -thin, wide, -wide) if span > 0 else ():
        for up in (long, -long):
            view = View.along(forward, up, (low + high) / 2 @ axes, span, DETECTOR_SIDE)
            detection = detect_person(view.draw(gaussians, background)[0])
            if detection.score > _LEAST_DETECTION:
                hips = view.lifted(detection.hips)
                upward = view.lifted(detection.top) - hips
                closer = View.along(forward, upward, hips, 2 * _MARGIN * float(np.linalg.norm(upward)), BODY_SIDE)
                if guess := _guess(gaussians, background, closer):
                    yield guess


def _guess(gaussians: Gaussians, background: Array, view: View) -> StickFigure | None:
    picture, depth = view.draw(gaussians, background)
    landmarks = body_landmarks(picture)
    flat = StickFigure(dict(zip(BODY, landmarks.points * (1, 1, _DEPTH_TRUST))))
    spine = np.linspace(flat.middle("hip"), flat.middle("shoulder"), 9)
    columns, rows = spine[:, :2].clip(0, BODY_SIDE - 1).astype(int).T
    gaps = depth[rows, columns] - spine[:, 2]
    if landmarks.score < _LEAST_SCORE or np.isnan(gaps).mean() > 0.5:
        return None
    shift = np.array([0, 0, np.nanmedian(gaps) + _TRUNK_DEPTH * flat.height])
    return StickFigure({name: view.lifted(point + shift) for name, point in flat.points.items()})


def _triangulated(gaussians: Gaussians, background: Array, guess: StickFigure, angles: Angles) -> StickFigure:
    start = np.array([guess.points[name] for name in BODY])
    hips = guess.middle("hip")
    span = 2 * _MARGIN * (np.linalg.norm(start - hips, axis=1).max() + _BEYOND * guess.height)
    views = ring(angles, np.cross(guess.left, guess.up), guess.up, hips, span, BODY_SIDE)
    found = [body_landmarks(view.draw(gaussians, background)[0]) for view in views]
    scores = np.array([each.score for each in found])
    sightings = Sightings(
        np.array([view.lifted(each.points[:, :2]) for view, each in zip(views, found)]),
        np.array([view.axes[2] for view in views]),
        scores[:, None] * np.array([each.visibility + _HIDDEN_WEIGHT for each in found]),
    )
    points, shares, swapped = triangulate(sightings, start, _TOLERANCE * guess.height, _SWAPS)
    # A part is on the other side if most views had to swap it against the shoulders.
    is_crossed = scores @ (swapped != swapped[:, [BODY.index("left_shoulder")]]) > scores.sum() / 2
    order = np.where(is_crossed, _MIRROR, np.arange(len(BODY)))
    if _is_mirrored(StickFigure(dict(zip(BODY, points[order])))):
        order = order[_MIRROR]
    return StickFigure(dict(zip(BODY, points[order])), dict(zip(BODY, (scores.mean() * shares[order]).tolist())))


def _is_mirrored(figure: StickFigure) -> bool:
    """Whether its labels are those of a back taken for a front. The nose and the toes tell."""
    ahead = figure.points["nose"] - figure.middle("ear") + figure.middle("foot_index") - figure.middle("heel")
    return bool(np.cross(figure.left, figure.up) @ ahead < 0)
