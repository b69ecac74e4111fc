"""Cameras that frame avatars."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, cast

import bpy
import numpy as np
from bpy.types import Camera, CopyLocationConstraint, Object, PointCloud

from ..errors import Failure
from . import actions, affine, armature, clouds, current, posing, snapshot
from .clouds import Array

_FOCAL_LENGTH = 70.0  # millimetres
_SENSOR_WIDTH = 36.0  # millimetres
_MARGIN = 1.12
_POINT_STRIDE = 7  # every so many points give the bounds
_LEAST_CLIP_END = 1000
_PIVOT_SIZE = 0.2  # metres


class Framing(NamedTuple):
    """A level view."""

    target: Array  # [3] in the world
    heading: float  # radians about Z; 0 looks along +Y
    distance: float


def framing(subjects: Sequence[Object], all_round: bool = False) -> Framing:
    """The nearest view of the first subject's front that holds them all, or with `all_round` does from any side."""
    points = _points(subjects)
    target = (points.min(axis=0) + points.max(axis=0)) / 2
    heading = _heading(subjects[0])
    x, y, z = (points - target).T
    across = np.hypot(x, y) if all_round else x * math.cos(heading) + y * math.sin(heading)
    towards = across if all_round else x * math.sin(heading) - y * math.cos(heading)
    width, height = snapshot.size(current.scene())
    slope = _SENSOR_WIDTH / 2 / _FOCAL_LENGTH / max(width, height) / _MARGIN
    distance = (np.maximum(np.abs(across) / width, np.abs(z) / height) / slope + towards).max()
    return Framing(target, heading, float(distance))


def add(view: Framing, name: str = "Avatar Camera") -> Object:
    """Makes the scene's camera a new one."""
    camera = _camera(view, name)
    current.scene().collection.objects.link(camera)
    current.scene().camera = camera
    return camera


@contextmanager
def temporary(view: Framing) -> Iterator[Object]:
    """A camera that is in no scene."""
    camera = _camera(view, "Temporary Camera")
    camera.matrix_world = camera.matrix_basis  # which nothing evaluates outside a scene
    try:
        yield camera
    finally:
        bpy.data.cameras.remove(cast(Camera, camera.data))


def add_turntable(subjects: Sequence[Object]) -> Object:
    """Makes the scene's camera a new one that circles the subjects once in the frame range."""
    view = framing(subjects, all_round=True)
    pivot = _pivot(view)
    rig = _rig(subjects[0]) if len(subjects) == 1 else None
    if rig and (root := armature.bone_names(rig).get(posing.ROOT)):  # it may walk away
        follow = cast(CopyLocationConstraint, pivot.constraints.new("COPY_LOCATION"))
        follow.target = rig
        follow.subtarget = root
        follow.use_z = False
    camera = add(Framing(np.zeros(3), 0, view.distance), "Turntable")
    camera.parent = pivot
    return camera


def _camera(view: Framing, name: str) -> Object:
    data = bpy.data.cameras.new(name)
    data.lens = _FOCAL_LENGTH
    data.sensor_width = _SENSOR_WIDTH
    data.clip_start = view.distance / 100
    data.clip_end = max(_LEAST_CLIP_END, 10 * view.distance)
    data.display_size = current.metre()
    camera = bpy.data.objects.new(name, data)
    location = view.target + view.distance * np.array([math.sin(view.heading), -math.cos(view.heading), 0])
    camera.location = location.tolist()
    camera.rotation_euler = (math.pi / 2, 0, view.heading)
    return camera


def _pivot(view: Framing) -> Object:
    scene = current.scene()
    pivot = bpy.data.objects.new("Turntable pivot", None)
    pivot.location = view.target.tolist()
    pivot.empty_display_size = _PIVOT_SIZE * current.metre()
    scene.collection.objects.link(pivot)
    frames = np.array([scene.frame_start, scene.frame_end + 1])
    angles = view.heading + np.array([0, math.tau])
    actions.add_curve(actions.new_channels(pivot, "Turntable"), "rotation_euler", 2, frames, angles, "REPEAT_OFFSET")
    return pivot


def _rig(subject: Object) -> Object | None:
    return subject.parent if subject.parent and subject.parent.type == "ARMATURE" else None


def _heading(subject: Object) -> float:
    """The angle of its left side from +X, counting a rotation that was applied."""
    rig = _rig(subject)
    matrix = np.array(rig.matrix_world) @ armature.applied(rig) if rig else np.array(subject.matrix_world)
    left = matrix[:3, 0] * np.sign(np.linalg.det(matrix))
    return math.atan2(left[1], left[0])


def _points(subjects: Sequence[Object]) -> Array:
    depsgraph = bpy.context.evaluated_depsgraph_get()
    points = [
        affine.transformed(
            np.array(subject.matrix_world), clouds.read(clouds.data_of(subject), "position")[::_POINT_STRIDE]
        )
        for subject in (each.evaluated_get(depsgraph) for each in subjects)
        if len(cast(PointCloud, subject.data).points)
    ]
    if not points:
        raise Failure("There is no avatar to point a camera at")
    return np.vstack(points)
