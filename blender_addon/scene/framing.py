"""Views that hold the people who render, in all the poses that they go through.

Splats are slow to evaluate, so they are read in few frames. In all others, their outlines follow their bones.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Depsgraph, Object

from ..errors import Failure
from ..jobs import Steps
from . import (
    affine,
    armature,
    as_rendered,
    avatars,
    cameras,
    clouds,
    crowds,
    current,
    outlines,
    posing,
    snapshot,
    spaces,
    tracking,
)
from .cameras import Framing
from .clouds import Array

_POINT_STRIDE = 7  # every so many points give the bounds
_MOST_SAMPLES = 24  # frames in which splats are read, for crowds and for people who come and go
_ROAMING = 0.4  # metres from where they stand, within which a still camera keeps people in view
_FAR_AWAY = Framing(np.zeros(3), 0, 1e6)  # from where crowds have their least detail
_NOBODY = "There is no avatar to point a camera at; those that are disabled in renders do not count"


class _Figure(NamedTuple):
    """One instance of splats at one frame. It knows objects by their `session_uid`."""

    points: Array  # [N, 3] in the world
    heading: float
    root: Array | None  # [3] in the world, of an avatar
    root_bone: int
    outline: outlines.Outline
    carrier: int  # its armature, or else itself
    instancer: int | None
    placement: Array  # [4, 4] from the carrier's world to the instancer's space, or else within the carrier's space


def of_frames(frames: Sequence[int]) -> Steps[Framing]:
    """Holds everyone wherever they go in those frames."""
    samples = np.linspace(0, len(frames) - 1, min(len(frames), _MOST_SAMPLES)).round().astype(int).tolist()
    sampled = []
    for done, sample in enumerate(samples):
        yield done / len(samples)
        sampled.append(_figures(frames[sample], []))
    figures = [figure for each in sampled for figure in each]
    if not figures:
        raise Failure(_NOBODY)
    points = [figure.points for figure in figures]
    if len(frames) > len(samples):
        tracks = yield from _tracks(figures, frames)
        starts = [0, *((before + after + 1) // 2 for before, after in zip(samples, samples[1:])), len(frames)]
        for start, stop, seen in zip(starts, starts[1:], sampled):
            points += [outlines.posed(each.outline, _track(each, tracks, slice(start, stop))) for each in seen]
    return cameras.holding(_joined(points), figures[0].heading)


def of_poses(subjects: Sequence[Object]) -> Steps[Framing]:
    """Holds the subjects, or without any everyone, where they now stand, with room for their poses in every frame."""
    figures = _present(subjects)
    return cameras.holding((yield from _with_reach(figures, _ROAMING)), figures[0].heading)


def for_detail() -> Framing:
    """Where there is no camera, crowds take their levels of detail from this view."""
    figures = _figures(current.scene().frame_current, []) if any(map(crowds.is_crowd, bpy.data.objects)) else []
    return cameras.holding(_joined([each.points for each in figures]), figures[0].heading) if figures else _FAR_AWAY


def add_turntable(subjects: Sequence[Object]) -> Steps[Object]:
    """A camera that circles them. It follows a single avatar, who may walk away."""
    figures = _present(subjects)
    first = figures[0]
    if len(figures) == 1 and first.root is not None and first.instancer is None:
        view = cameras.holding((yield from _with_reach(figures, 0)), first.heading, first.root[:2])
        return cameras.add_circling(view, tracking.with_uids([first.carrier])[first.carrier])
    points = yield from _with_reach(figures, _ROAMING)
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    return cameras.add_circling(cameras.holding(points, first.heading, middle[:2]), None)


def _present(subjects: Sequence[Object]) -> list[_Figure]:
    if not (figures := _figures(current.scene().frame_current, subjects)):
        raise Failure(_NOBODY)
    return figures


def _with_reach(figures: Sequence[_Figure], roaming: float) -> Steps[Array]:
    """Their points, and those of their other poses, brought within `roaming` metres of where they stand now."""
    points = [figure.points for figure in figures]
    limit = roaming * current.metre()
    posable = [figure for figure in figures if figure.root is not None]
    frames = range(current.scene().frame_start, current.scene().frame_end + 1)
    tracks = yield from _tracks(posable, frames if posable else [])
    for figure in posable:
        track = _track(figure, tracks, slice(None))
        travel = ((track.world @ track.bones[:, figure.root_bone])[:, None, :3, 3] - figure.root) * (1, 1, 0)
        points.append(outlines.posed(figure.outline, track) - travel + travel.clip(-limit, limit))
    return _joined(points)


def _tracks(figures: Sequence[_Figure], frames: Sequence[int]) -> Steps[dict[int, tracking.Track]]:
    uids = {uid for figure in figures for uid in (figure.carrier, figure.instancer) if uid is not None}
    return tracking.tracks(uids, frames)


def _track(figure: _Figure, tracks: dict[int, tracking.Track], frames: slice) -> tracking.Track:
    """That of its carrier, moved to where this instance is."""
    world, bones = (matrices[frames] for matrices in tracks[figure.carrier])
    if figure.instancer is None:
        return tracking.Track(world @ figure.placement, bones)
    return tracking.Track(tracks[figure.instancer].world[frames] @ figure.placement @ world, bones)


def _joined(points: Sequence[Array]) -> Array:
    return np.vstack([each.reshape(-1, 3) for each in points])


def _figures(frame: int, subjects: Sequence[Object]) -> list[_Figure]:
    """The first subject's come first."""
    with cameras.temporary(_FAR_AWAY) as camera:
        return as_rendered.evaluate(partial(_read_figures, subjects), frame, camera)


def _read_figures(subjects: Sequence[Object], depsgraph: Depsgraph, _camera: Object) -> list[_Figure]:
    figures: list[_Figure] = []
    known: dict[int, outlines.Outline] = {}  # by the address of the point cloud
    for instance in snapshot.splat_instances(depsgraph, lambda owner: not subjects or owner in subjects):
        if len(instance.drawn.data.points):
            place = 0 if instance.drawn.original in subjects[:1] else len(figures)
            figures.insert(place, _figure(instance, depsgraph, known))
    return figures


def _figure(instance: snapshot.Instance, depsgraph: Depsgraph, known: dict[int, outlines.Outline]) -> _Figure:
    drawn, matrix, owner = instance
    cloud = drawn.original
    rig = avatars.rig_of(cloud, required=False)
    carrier = (rig or cloud).evaluated_get(depsgraph)
    to_carrier = spaces.to_rig(cloud) if rig else np.eye(4)
    of_carrier = matrix @ np.linalg.pinv(to_carrier)
    points = clouds.read(drawn.data, "position")[::_POINT_STRIDE]
    address = drawn.data.as_pointer()
    if address not in known:
        known[address] = outlines.of(affine.transformed(to_carrier, points), carrier)
    bone = carrier.pose.bones.find(armature.bone_names(rig).get(posing.ROOT, "")) if rig else -1
    from_world = np.linalg.pinv(carrier.matrix_world)
    to_owner = np.linalg.pinv(np.array(owner.evaluated_get(depsgraph).matrix_world))
    return _Figure(
        points=affine.transformed(matrix, points),
        heading=_heading(of_carrier @ armature.applied(rig) if rig else matrix),
        root=None if bone < 0 else affine.transformed(of_carrier, np.array([carrier.pose.bones[bone].head]))[0],
        root_bone=bone,
        outline=known[address],
        carrier=(rig or cloud).session_uid,
        instancer=None if owner == cloud else owner.session_uid,
        placement=from_world @ of_carrier if owner == cloud else to_owner @ of_carrier @ from_world,
    )


def _heading(matrix: Array) -> float:
    """The angle of its left side from +X."""
    left = matrix[:3, 0] * np.sign(np.linalg.det(matrix))
    return math.atan2(left[1], left[0])
