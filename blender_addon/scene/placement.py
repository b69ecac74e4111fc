"""Where a new avatar stands, and how large it is."""

from collections.abc import Sequence

from bpy.types import Object
from mathutils import Vector

from . import current

_SPACING = 0.9  # metres between avatars that are added at one place
_SLACK = 0.01


def place(rig: Object, others: Sequence[Vector]) -> None:
    """Life-size, at the 3D cursor or beside whoever stands there. `others` are where avatars stand, in the world."""
    metre = current.metre()
    location = current.scene().cursor.location.copy()
    while any((other - location).length < (_SPACING - _SLACK) * metre for other in others):
        location.x += _SPACING * metre
    rig.location = location
    rig.scale = (metre, metre, metre)
