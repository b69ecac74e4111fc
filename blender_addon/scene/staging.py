"""Cameras that frame avatars."""

import math
from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ..errors import Failure
from . import actions, clouds, snapshot

_LENS, _SENSOR = 70.0, 36.0  # millimetres
_MARGIN = 1.12


def add_camera(subjects: Sequence[Any], turntable: bool = False) -> Any:
    """Makes the scene's camera a new one that faces the subjects. A turntable circles them once in the frame range."""
    scene: Any = bpy.context.scene
    points = _points(subjects)
    middle, (width, height) = (points.min(axis=0) + points.max(axis=0)) / 2, snapshot.size(scene)
    heading = subjects[0].matrix_world.to_euler().z
    x, y, z = (points - middle).T
    across, towards = x * math.cos(heading) + y * math.sin(heading), x * math.sin(heading) - y * math.cos(heading)
    if turntable:
        across = towards = np.hypot(x, y)
    slope = _SENSOR / 2 / _LENS / max(width, height) / _MARGIN
    distance = (np.maximum(np.abs(across) / width, np.abs(z) / height) / slope + towards).max()

    name = "Turntable" if turntable else "Avatar Camera"
    camera: Any = bpy.data.objects.new(name, bpy.data.cameras.new(name))
    camera.data.lens, camera.data.sensor_width = _LENS, _SENSOR
    camera.data.clip_start, camera.data.clip_end = distance / 100, max(1000, 10 * distance)
    scene.collection.objects.link(camera)
    if turntable:
        camera.parent = _pivot(scene, middle, heading)
        if len(subjects) == 1 and subjects[0].parent and subjects[0].parent.type == "ARMATURE":  # it may walk away
            follow = camera.parent.constraints.new("COPY_LOCATION")
            follow.target, follow.subtarget, follow.use_z = subjects[0].parent, "pelvis", False
        middle, heading = np.zeros(3), 0
    camera.location = middle + distance * np.array([math.sin(heading), -math.cos(heading), 0])
    camera.rotation_euler, scene.camera = (math.pi / 2, 0, heading), camera
    return camera


def _pivot(scene: Any, location: clouds.Array, heading: float) -> Any:
    pivot: Any = bpy.data.objects.new("Turntable pivot", None)
    pivot.location, pivot.empty_display_size = location, 0.2
    scene.collection.objects.link(pivot)
    frames, angles = np.array([scene.frame_start, scene.frame_end + 1]), heading + np.array([0, math.tau])
    actions.add_curve(actions.new_channels(pivot, "Turntable"), "rotation_euler", 2, frames, angles, "REPEAT_OFFSET")
    return pivot


def _points(subjects: Sequence[Any]) -> clouds.Array:
    depsgraph, found = bpy.context.evaluated_depsgraph_get(), [np.zeros((0, 3))]
    for subject in (each.evaluated_get(depsgraph) for each in subjects):
        if len(subject.data.points):
            matrix = np.array(subject.matrix_world)
            found.append(clouds.read(subject.data, "position")[::7] @ matrix[:3, :3].T + matrix[:3, 3])
    if not any(map(len, found)):
        raise Failure("There is no avatar to point a camera at")
    return np.vstack(found)
