"""Making crowds, and taking people out of them."""

from typing import Any

import bpy
import numpy as np

from .. import preferences
from ..backend.process import call
from ..jobs import Steps, scratch
from ..scene import actions, avatars, crowds, storage
from ..scene.modes import Handle
from .motions import frame_rate


def scatter(ground: Any = None, **settings: Any) -> Steps[Any]:
    """On a mesh, along a curve, or with no `ground` on a grid about the 3D cursor. Returns the crowd."""
    scene: Any = bpy.context.scene
    location = scene.cursor.location.copy() if ground is None else (0, 0, 0)
    with scratch() as folder:
        if ground is not None:
            settings["ground"] = folder / "ground.npz"
            crowds.write_ground(ground, settings["ground"])
        described = yield call("crowd", output=folder / "new", model=preferences.model(), **settings)
        return crowds.add(folder / "new", described, location)


def promote(crowd: Any, number: int) -> Steps[Any]:
    """Puts a full avatar in a person's place, with what they do over the scene's frames as its action."""
    scene: Any = bpy.context.scene
    handle, frames = Handle(crowd), np.arange(scene.frame_start, scene.frame_end + 1)
    with scratch() as folder:
        who = {"source": storage.write_source(crowd, folder / "crowd.npz"), "index": number}
        seconds = (frames / frame_rate(scene)).tolist()
        found = yield call("promote", output=folder / "new", model=preferences.model(), seconds=seconds, **who)
        crowd = handle.get()
        with np.load(folder / "new.motion.npz") as file:
            track = dict(file)
        cloud = avatars.add(avatars.Response(folder / "new", found["avatar"]))
    rig, points = cloud.parent, track["points"] + crowds.hide(crowd, number)
    rig.parent, rig.scale = crowd, [found["size"]] * 3
    bag = actions.animate(rig, found | {"loops": False, "stride": (0, 0, 0)}, track, int(frames[0]), False)
    for axis in range(3):
        actions.add_curve(bag, "location", axis, frames, points[:, axis], None)
    actions.add_curve(bag, "rotation_euler", 2, frames, track["headings"], None)
    return cloud
