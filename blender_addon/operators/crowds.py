"""Crowds."""

import bpy
from bpy.props import IntProperty
from bpy.types import Context

from ..errors import Failure
from ..jobs import Steps
from ..scene import crowds, current
from ..settings import CROWD_MOTIONS, CrowdOptions
from ..workflows import crowds as workflows
from .base import JobOperator, selected_avatars


class SHELLSPLAT_OT_crowd(JobOperator, CrowdOptions):
    """Add a crowd of different, animated people"""

    bl_idname = "shellsplat.crowd"
    bl_label = "Add Crowd"
    activity = "Gathering the crowd"

    def steps(self, context: Context) -> Steps[object]:
        ground = current.objects().active if self.placement != "GRID" else None
        if self.placement != "GRID" and (ground is None or ground.type != self.placement):
            raise Failure(f"Make a {self.placement.lower()} the active object first")
        return workflows.scatter(
            ground,
            selected_avatars() if self.guests else (),
            count=self.count,
            seed=self.crowd_seed,
            spacing=round(self.spacing, 4),
            templates=self.templates,
            motions={name: getattr(self, name) for name in CROWD_MOTIONS if getattr(self, name)},
            finest=int(self.finest),
            thresholds=bpy.path.abspath(self.thresholds) or None,
        )


class SHELLSPLAT_OT_promote(JobOperator):
    """Turn the person nearest the 3D cursor into a full avatar. Shift and right-click on someone to put it there"""

    bl_idname = "shellsplat.promote"
    bl_label = "Promote to Avatar"
    activity = "Promoting"
    number: IntProperty(name="Person", default=-1, min=-1, description="-1 is the nearest", options={"SKIP_SAVE"})

    def steps(self, context: Context) -> Steps[object]:
        crowd = current.objects().active
        if crowd is None or not crowds.is_crowd(crowd):
            raise Failure("Select a crowd")
        number = self.number if self.number >= 0 else crowds.nearest(crowd, current.scene().cursor.location)
        return workflows.promote(crowd, number)


CLASSES = (SHELLSPLAT_OT_crowd, SHELLSPLAT_OT_promote)
