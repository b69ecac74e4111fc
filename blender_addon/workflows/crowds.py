"""Making crowds, and taking people out of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bpy.types import Object
from mathutils import Vector

from .. import preferences
from ..backend.process import call
from ..jobs import Steps, scratch
from ..scene import actions, avatars, crowds, current, storage
from ..scene.modes import Handle
from .avatars import source


def scatter(ground: Object | None = None, guests: Sequence[Object] = (), **settings: Any) -> Steps[Object]:
    """On a mesh, along a curve, or with no `ground` on a grid about the 3D cursor. Returns the crowd."""
    location = current.scene().cursor.location.copy() if ground is None else Vector()
    with scratch() as folder:
        if ground is not None:
            settings["ground"] = folder / "ground.npz"
            crowds.write_ground(ground, settings["ground"])
        settings["avatars"] = []
        for number, handle in enumerate(list(map(Handle, guests))):
            settings["avatars"].append((yield from source(handle, folder / f"guest{number}")))
        description = yield call("crowd", output=folder / "new", model=preferences.model(), **settings)
        return crowds.add(folder / "new", description, location)


def promote(crowd: Object, number: int) -> Steps[Object]:
    """Puts a full avatar in a person's place, with what they do over the scene's frames as its action."""
    handle = Handle(crowd)
    start = current.scene().frame_start
    frames = np.arange(start, current.scene().frame_end + 1)
    with scratch() as folder:
        person = yield call(
            "promote",
            output=folder / "new",
            model=preferences.model(),
            source=storage.write_source(crowd, folder / "crowd.npz"),
            index=number,
            seconds=(frames / current.frame_rate()).tolist(),
        )
        crowd = handle.get()
        with np.load(folder / "new.motion.npz") as file:
            track = dict(file)
        cloud = avatars.add(avatars.Response(folder / "new", person["avatar"]))
    points = track["points"] + crowds.hide(crowd, number)
    rig = avatars.rig_of(cloud)
    rig.parent = crowd  # whose scale already holds the scene's unit
    rig.scale = [person["size"]] * 3
    bag = actions.animate(rig, person["avatar"]["joints"], person, track, start)
    for axis in range(3):
        actions.add_curve(bag, "location", axis, frames, points[:, axis])
    actions.add_curve(bag, "rotation_euler", 2, frames, track["headings"])
    return cloud
