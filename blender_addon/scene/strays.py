"""Before Blender 5.2, a duplicated avatar would go on following the original's hidden probe. This gives it its own."""

from contextlib import suppress

import bpy

from ..errors import Failure
from . import avatars, nodes, skinning


def rebind() -> float:
    for cloud in [] if skinning.HAS_BONE_INFO else list(filter(avatars.is_avatar, bpy.data.objects)):
        if cloud.is_editable and (modifier := nodes.modifier_of(cloud, "Pose")):
            rig, probe = avatars.rig_of(cloud, required=False), nodes.get_input(modifier, "Rig")
            if rig and (probe is None or probe.parent != rig):
                with suppress(Failure):  # the sidebar says what is wrong with it
                    skinning.bind(cloud, rig, avatars.description(cloud)["joints"])
    return 0.5


def register() -> None:
    if not skinning.HAS_BONE_INFO and not bpy.app.background:
        bpy.app.timers.register(rebind, persistent=True)


def unregister() -> None:
    if bpy.app.timers.is_registered(rebind):
        bpy.app.timers.unregister(rebind)
