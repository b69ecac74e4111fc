"""Poses by the names that commands take."""

from shellsplat.avatar.avatar import Avatar
from shellsplat.body.pose import Pose
from shellsplat.importing.person.record import scanned_pose
from shellsplat.motion.presets import preset


def named_pose(name: str | None, avatar: Avatar) -> Pose | None:
    """A preset, or with `scanned` the pose that the avatar was imported in."""
    if name is None:
        return None
    return scanned_pose(avatar) if name.lower() == "scanned" else preset(name)
