"""Adding cameras."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, cast

import bpy
import numpy as np
from bpy.types import Camera, CopyLocationConstraint, Object

from . import actions, armature, current, posing, snapshot
from .clouds import Array

_FOCAL_LENGTH = 70.0  # millimetres
_SENSOR_WIDTH = 36.0  # millimetres
_MARGIN = 1.12
_LEAST_CLIP_END = 1000
_PIVOT_SIZE = 0.2  # metres


class Framing(NamedTuple):
    """A level view."""

    target: Array  # [3] in the world
    heading: float  # radians about Z; 0 looks along +Y
    distance: float


def holding(points: Array, heading: float, axis: Array | None = None) -> Framing:
    """The nearest view of them all. With an `axis` [2], it holds them from any side as it circles that."""
    target = (points.min(axis=0) + points.max(axis=0)) / 2
    if axis is not None:
        target[:2] = axis
    x, y, z = (points - target).T
    across = x * math.cos(heading) + y * math.sin(heading) if axis is None else np.hypot(x, y)
    towards = x * math.sin(heading) - y * math.cos(heading) if axis is None else across
    render = current.scene().render
    width, height = np.multiply(snapshot.size(current.scene()), (render.pixel_aspect_x, render.pixel_aspect_y))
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
    try:
        yield camera
    finally:
        bpy.data.cameras.remove(cast(Camera, camera.data))


def add_circling(view: Framing, rig: Object | None) -> Object:
    """Makes the scene's camera a new one that circles once in the frame range, and follows a rig's root."""
    pivot = _pivot(view)
    if rig and (root := armature.bone_names(rig).get(posing.ROOT)):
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
