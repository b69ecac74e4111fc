"""A generated avatar frozen in a pose and imported again, so that the truth about the import is known."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

import shellsplat
from shellsplat.avatar.slots import SLOTS
from shellsplat.body.joints import BODY
from shellsplat.core.arrays import Array
from shellsplat.importing.person.finding import find_person
from shellsplat.importing.person.importer import avatar_of
from shellsplat.importing.person.scan import Scan
from shellsplat.importing.person.visibility import shown_shares
from shellsplat.importing.sources import read_source
from shellsplat.loading import default_model
from shellsplat.rendering.measures import psnr
from shellsplat.rendering.renderers.cpu import rasterize

FAR_OFF = 0.1  # metres
_TORN = 0.05
_SAME_PLACE = 0.001
_SHOWN = 0.2  # the share of a Gaussian, from some side
_NEIGHBORS = 3
_SIDES = ((0, -3.8), (3.8, 0), (0, 3.8), (-3.8, 0))
_EYE_HEIGHT = 0.95
_SIZE = (720, 1080)
# The slots that a scan's are made of.
_MERGED = {"eyes": "skin", "lashes": "skin", "beard": "skin", "glasses": "skin", "socks": "shoes", "coat": "top"}


def strides() -> list[shellsplat.Pose]:
    """The two longest of the walk, in place."""
    walk = shellsplat.load_motion("walk")
    return [replace(walk[frame], root_motion=walk[frame].root_motion * (0, 0, 1)) for frame in (0, len(walk) // 2)]


def likeness(scan: Scan, avatar: shellsplat.Avatar) -> float:
    """Decibels between a scan and its avatar in the scanned pose, from the worst of four sides."""
    cameras = [shellsplat.Camera.look_at((*side, _EYE_HEIGHT), (0, 0, _EYE_HEIGHT), _SIZE) for side in _SIDES]
    antialiased = scan.antialiased or "albedo" in scan.gaussians.attributes
    pose = shellsplat.scanned_pose(avatar)
    return min(
        psnr(rasterize(scan.gaussians, camera, antialiased).rgba, shellsplat.render(avatar, pose, camera=camera))
        for camera in cameras
    )


def torn_share(avatar: shellsplat.Avatar) -> float:
    """Of the pairs of scanned Gaussians that are nearest neighbours, those that part by over 5 cm in a stride."""
    scanned = avatar.posed(shellsplat.scanned_pose(avatar))
    seen = np.flatnonzero(scanned.attributes["capture"] > 0)
    neighbors = seen[KDTree(scanned.means[seen]).query(scanned.means[seen], _NEIGHBORS + 1, workers=-1)[1][:, 1:]]

    def gaps(means: Array) -> Array:
        return np.linalg.norm(means[neighbors] - means[seen, None], axis=2)

    return max(float((gaps(avatar.posed(pose).means) - gaps(scanned.means) > _TORN).mean()) for pose in strides())


@dataclass(frozen=True, eq=False)
class Frozen:
    original: shellsplat.Avatar
    pose: shellsplat.Pose
    scan: Scan
    imported: shellsplat.Avatar

    @classmethod
    def of(cls, original: shellsplat.Avatar, pose: shellsplat.Pose, path: Path) -> "Frozen":
        shellsplat.export(original, path, pose, credits=False)
        scan = find_person(read_source(path))
        return cls(original, pose, scan, avatar_of(scan, default_model()))

    @cached_property
    def pairs(self) -> tuple[Array, Array]:
        """The rows of the same Gaussians in the original and in the import."""
        scanned = self.imported.posed(shellsplat.scanned_pose(self.imported))
        seen = np.flatnonzero(scanned.attributes["capture"] > 0)
        distances, nearest = KDTree(scanned.means[seen]).query(self._in_scan(self.original.posed(self.pose).means))
        kept = np.flatnonzero(distances < _SAME_PLACE)
        return kept, seen[nearest[kept]]

    def removed_share(self) -> float:
        return 1 - len(self.pairs[0]) / len(self.original.dressed.gaussians)

    def far_off_share(self) -> float:
        """Of the Gaussians that were kept, in the worse stride."""
        before, after = self.pairs
        offsets = (
            self.imported.posed(pose).means[after] - self.original.posed(pose).means[before] for pose in strides()
        )
        return max(float((np.linalg.norm(each, axis=1) > FAR_OFF).mean()) for each in offsets)

    def joint_errors(self) -> Array:
        """Metres in the scanned pose: the body's 22, then the fingers' 30."""
        found = self.imported.skeleton.transforms(shellsplat.scanned_pose(self.imported))
        true = self.original.skeleton.transforms(self.pose).apply(self.original.skeleton.joints)
        return np.linalg.norm(found.apply(self.imported.skeleton.joints) - self._in_scan(true), axis=1)

    def body_joint_error(self) -> float:
        return float(self.joint_errors()[: len(BODY)].mean())

    def overlaps(self) -> dict[str, float]:
        """The intersection over union of each slot that the original has, among the Gaussians that can be seen."""
        shown = shown_shares(self.original.posed(self.pose))[self.pairs[0]] > _SHOWN
        before, after = (rows[shown] for rows in self.pairs)
        true = np.array([_MERGED.get(slot, slot) for slot in SLOTS])[self.original.dressed.labels.layers[before]]
        found = np.array(SLOTS)[self.imported.dressed.labels.layers[after]]
        return {
            str(slot): float(((true == slot) & (found == slot)).sum() / ((true == slot) | (found == slot)).sum())
            for slot in np.unique(true)
        }

    def _in_scan(self, points: Array) -> Array:
        return points @ self.scan.to_scan[:3, :3].T + self.scan.to_scan[:3, 3]
