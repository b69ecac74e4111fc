"""Views that hold the people who render, in all the poses that they go through."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Depsgraph, Object

from ..errors import Failure
from . import affine, armature, as_rendered, avatars, cameras, clouds, crowds, current, posing, snapshot, spaces
from .cameras import Framing
from .clouds import Array

_POINT_STRIDE = 7  # every so many points give the bounds
_MOST_SAMPLES = 24  # frames
_ROAMING = 0.4  # metres from where they stand, within which a still camera keeps people in view
_FAR_AWAY = Framing(np.zeros(3), 0, 1e6)  # from where crowds have their least detail
_NOBODY = "There is no avatar to point a camera at; those that are disabled in renders do not count"


class _Figure(NamedTuple):
    """One instance of splats at one frame."""

    source: Object
    points: Array  # [N, 3] in the world
    heading: float
    root: Array | None  # [3] in the world, of an avatar


def of_frames(frames: Sequence[int]) -> Framing:
    """Holds everyone wherever they go in those frames."""
    figures = [figure for frame in _spread(frames) for figure in _figures(frame, [])]
    if not figures:
        raise Failure(_NOBODY)
    return cameras.holding(np.vstack([figure.points for figure in figures]), figures[0].heading)


def of_poses(subjects: Sequence[Object]) -> Framing:
    """Holds the subjects, or without any everyone, where they now stand, with room for their actions."""
    figures = _present(subjects)
    return cameras.holding(_with_reach(figures, subjects, _ROAMING), figures[0].heading)


def for_detail() -> Framing:
    """Where there is no camera, crowds take their levels of detail from this view."""
    frame = current.scene().frame_current
    return of_frames([frame]) if any(map(crowds.is_crowd, bpy.data.objects)) and _figures(frame, []) else _FAR_AWAY


def add_turntable(subjects: Sequence[Object]) -> Object:
    """A camera that circles them. It follows a single avatar, who may walk away."""
    figures = _present(subjects)
    first = figures[0]
    if len(figures) == 1 and first.root is not None and first.source.name in current.scene().objects:
        view = cameras.holding(_with_reach(figures, subjects, 0), first.heading, first.root[:2])
        return cameras.add_circling(view, first.source.parent)
    points = _with_reach(figures, subjects, _ROAMING)
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    return cameras.add_circling(cameras.holding(points, first.heading, middle[:2]), None)


def _present(subjects: Sequence[Object]) -> list[_Figure]:
    if not (figures := _figures(current.scene().frame_current, subjects)):
        raise Failure(_NOBODY)
    return figures


def _with_reach(figures: Sequence[_Figure], subjects: Sequence[Object], roaming: float) -> Array:
    """Their points, and those of their other poses, brought within `roaming` metres of where they stand now."""
    points = [figure.points for figure in figures]
    limit = roaming * current.metre()
    frames = {frame for figure in figures for frame in _acted_frames(figure.source)}
    for frame in _spread(sorted(frames)):
        for now, then in zip(figures, _figures(frame, subjects)):
            if now.source == then.source and now.root is not None and then.root is not None:
                travel = (then.root - now.root) * (1, 1, 0)
                points.append(then.points - travel + travel.clip(-limit, limit))
    return np.vstack(points)


def _acted_frames(cloud: Object) -> range:
    """Those of the scene's range that show its armature's action, of which one cycle is enough."""
    scene = current.scene()
    rig = avatars.rig_of(cloud, required=False)
    animation = rig and rig.animation_data
    if not animation or not (animation.action or animation.nla_tracks):
        return range(0)
    shot = range(scene.frame_start, scene.frame_end + 1)
    if animation.nla_tracks:
        return shot
    first, last = map(round, animation.action.frame_range)
    return shot[: max(last - shot.start, last - first) + 1]


def _spread(frames: Sequence[int]) -> list[int]:
    places = np.linspace(0, len(frames) - 1, min(len(frames), _MOST_SAMPLES))
    return [frames[round(place)] for place in places]


def _figures(frame: int, subjects: Sequence[Object]) -> list[_Figure]:
    """The first subject's come first."""
    with cameras.temporary(_FAR_AWAY) as camera:
        figures = as_rendered.evaluate(partial(_read_figures, subjects), frame, camera)
    return sorted(figures, key=lambda figure: figure.source not in subjects[:1])


def _read_figures(subjects: Sequence[Object], depsgraph: Depsgraph, _camera: Object) -> list[_Figure]:
    figures = []
    for drawn, matrix in snapshot.splat_instances(depsgraph, lambda owner: not subjects or owner in subjects):
        if len(drawn.data.points):
            points = affine.transformed(matrix, clouds.read(drawn.data, "position")[::_POINT_STRIDE])
            figures.append(_figure(drawn.original, points, matrix, depsgraph))
    return figures


def _figure(cloud: Object, points: Array, matrix: Array, depsgraph: Depsgraph) -> _Figure:
    rig = avatars.rig_of(cloud, required=False)
    if rig is None:
        return _Figure(cloud, points, _heading(matrix), None)
    of_rig = matrix @ np.linalg.pinv(spaces.to_rig(cloud))
    bone = rig.evaluated_get(depsgraph).pose.bones.get(armature.bone_names(rig).get(posing.ROOT, ""))
    root = affine.transformed(of_rig, np.array([bone.head]))[0] if bone else None
    return _Figure(cloud, points, _heading(of_rig @ armature.applied(rig)), root)


def _heading(matrix: Array) -> float:
    """The angle of its left side from +X."""
    left = matrix[:3, 0] * np.sign(np.linalg.det(matrix))
    return math.atan2(left[1], left[0])
