"""Stands a person upright at life size: which way is up, where they face, and how tall they are."""

import numpy as np

from shellsplat.core.arrays import Array, normalized
from shellsplat.importing.person.stick_figure import StickFigure

USUAL_HEIGHT = 1.72
_ADULT_HEIGHTS = (1.45, 2.1)
_UNITS = {"metres": 1.0, "centimetres": 0.01, "millimetres": 0.001, "inches": 0.0254}
_SNAP_DEGREES = {True: 10, False: 15}  # by whether the person stands, which shows up better
_OUTLIERS = 0.001  # the share of points that may lie under the soles, or over the crown
_HEAD_RADIUS = 0.045  # standing heights
_OVER_EARS = 0.095  # standing heights from the ears to the top of ordinary hair, at most


def placement(figure: StickFigure, up: Array, scale: float) -> Array:
    """[4, 4] that takes the hips to the origin, `up` to Z and the front of the trunk to -Y."""
    back = normalized(np.cross(up, figure.left))
    matrix = np.eye(4)
    matrix[:3, :3] = scale * np.array([np.cross(back, up), back, up])
    matrix[:3, 3] = -matrix[:3, :3] @ figure.middle("hip")
    return matrix


def snapped_up(figure: StickFigure, axes: Array) -> Array:
    """The nearest of the file's axes [3, 3], or its opposite, if the body roughly agrees. Otherwise the body's own."""
    cosines = axes @ figure.up
    nearest = np.abs(cosines).argmax()
    is_near = abs(cosines[nearest]) > np.cos(np.radians(_SNAP_DEGREES[figure.stands]))
    return axes[nearest] * np.sign(cosines[nearest]) if is_near else figure.up


def sole_level(points: Array) -> float:
    return float(np.quantile(points[:, 2], _OUTLIERS))


def standing_height(figure: StickFigure, points: Array, soles: float) -> float:
    """To the crown of someone who stands upright, without a tall hat. For anyone else it follows from their bones."""
    head = figure.middle("ear") if "left_ear" in figure.points else figure.points.get("head")
    if head is None or not figure.stands:
        return figure.height
    over = points[np.linalg.norm(points[:, :2] - head[:2], axis=1) < _HEAD_RADIUS * figure.height, 2]
    crown = np.quantile(over, 1 - _OUTLIERS) if len(over) else np.inf
    if "left_ear" in figure.points:
        crown = min(crown, head[2] + _OVER_EARS * figure.height)
    return float(crown - soles) if np.isfinite(crown) else figure.height


def life_scale(measured: float, height: float | None) -> tuple[float, list[str]]:
    """Metres in one of the file's units, from a standing height in those, and what to tell the artist."""
    if height is not None:
        return height / measured, []
    for unit, metres in _UNITS.items():
        if _ADULT_HEIGHTS[0] <= measured * metres <= _ADULT_HEIGHTS[1]:
            note = f"The file was taken to be in {unit}, which makes the person {measured * metres:.2f} m tall."
            return metres, [note] if metres != 1 else []
    units = np.format_float_positional(measured, 3, fractional=False, trim="-")
    note = f"The person is {units} units tall, and was scaled to {USUAL_HEIGHT} m. Give a height to change that."
    return USUAL_HEIGHT / measured, [note]
