"""Crowds."""

from typing import Any

import bpy
from bpy.props import IntProperty

from ..errors import Failure
from ..jobs import Steps
from ..scene import crowds
from ..settings import CROWD_MOTIONS, Scatter
from ..workflows import crowds as workflows
from .base import JobOperator


class AddCrowd(JobOperator, Scatter):
    """Add a crowd of different, animated people"""

    bl_idname, bl_label, activity = "shellsplat.crowd", "Add Crowd", "Gathering the crowd"

    def steps(self, context: Any) -> Steps[Any]:
        ground = context.view_layer.objects.active if self.placement != "GRID" else None
        if self.placement != "GRID" and (ground is None or ground.type != self.placement):
            raise Failure(f"Make a {self.placement.lower()} the active object first")
        return workflows.scatter(
            ground,
            count=self.count,
            seed=self.crowd_seed,
            spacing=round(self.spacing, 4),
            templates=self.templates,
            motions={name: getattr(self, name) for name in CROWD_MOTIONS if getattr(self, name)},
            finest=int(self.finest),
            thresholds=bpy.path.abspath(self.thresholds) or None,
        )


class Promote(JobOperator):
    """Turn the person nearest the 3D cursor into a full avatar. Shift and right-click on someone to put it there"""

    bl_idname, bl_label, activity = "shellsplat.promote", "Promote to Avatar", "Promoting"
    number: IntProperty(name="Person", default=-1, min=-1, description="-1 is the nearest", options={"SKIP_SAVE"})

    def steps(self, context: Any) -> Steps[Any]:
        if not crowds.is_crowd(crowd := context.view_layer.objects.active):
            raise Failure("Select a crowd")
        number = self.number if self.number >= 0 else crowds.nearest(crowd, context.scene.cursor.location)
        return workflows.promote(crowd, number)


CLASSES = (AddCrowd, Promote)
