"""Writes motions as other programs would: on other skeletons, in other axes and under other names."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial.transform import Rotation

import shellsplat
from shellsplat.body.joints import BODY
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.standard import STANDARD
from shellsplat.core import rotations
from shellsplat.motion.hands import with_fingers
from shellsplat.motion.up_axis import UP_AXES

FINGERED = with_fingers(STANDARD)
_PARTS = ("hip", "knee", "ankle", "foot", "collar", "shoulder", "elbow", "wrist")
_LIMB_NAMES = {
    "mixamo": ("mixamorig:{Side}{part}", "UpLeg Leg Foot ToeBase Shoulder Arm ForeArm Hand"),
    "unreal": ("{part}_{s}", "thigh calf foot ball clavicle upperarm lowerarm hand"),
    "biped": ("Bip01 {S} {part}", "Thigh Calf Foot Toe0 Clavicle UpperArm Forearm Hand"),
    "rigify": ("{part}.{S}", "thigh shin foot toe shoulder upper_arm forearm hand"),
    "xsens": ("{Side}{part}", "Hip Knee Ankle Toe Collar Shoulder Elbow Wrist"),
    "mmd": ("{J}{part}", "足 ひざ 足首 つま先 肩 腕 ひじ 手首"),
}
_TRUNK = ("pelvis", "spine1", "spine2", "spine3", "neck", "head")
_TRUNK_NAMES = {
    "rigify": "spine spine.001 spine.002 spine.003 spine.004 spine.006",
    "mmd": "センター 腰 上半身 上半身2 首 頭",
}
NAMINGS = (*_LIMB_NAMES, "numbered")


def bone_names(naming, joints=BODY):
    """By joint. Fingers keep SMPL's names."""
    if naming == "numbered":
        return {joint: f"Bone.{number:03}" for number, joint in enumerate(joints)}
    pattern, parts = _LIMB_NAMES[naming]
    names = dict(zip(joints, joints)) | dict(zip(_TRUNK, _TRUNK_NAMES.get(naming, "").split()))
    for side, japanese in (("left", "左"), ("right", "右")):
        for ours, part in zip(_PARTS, parts.split()):
            spellings = {"Side": side.title(), "s": side[0], "S": side[0].upper(), "J": japanese}
            names[f"{side}_{ours}"] = pattern.format(part=part, **spellings)
    return names


def joints_of(motion, skeleton=STANDARD):
    return motion.transforms(skeleton).apply(skeleton.joints)


def reshaped(skeleton, **shifts):
    """With each named joint and all below it moved by that much: on the left, and mirrored on the right."""
    moves = np.zeros_like(skeleton.joints)
    for joint, name in enumerate(skeleton.names):
        shift = np.multiply(shifts.get(name.split("_")[-1], (0, 0, 0)), (-1 if "right" in name else 1, 1, 1))
        moves[joint] = moves[skeleton.parents[joint]] * (joint > 0) + shift
    return replace(skeleton, joints=skeleton.joints + moves)


def along_axis(skeleton, axis):
    """Bone axes [J, 4] by which each bone's child lies along that axis of its own."""
    children = [next(iter(np.flatnonzero(skeleton.parents == joint)), None) for joint in range(len(skeleton.names))]
    axes = []
    for joint, child in enumerate(children):
        if child is None:
            axes.append(axes[skeleton.parents[joint]])
        else:
            axes.append(rotations.between(np.eye(3)[axis], skeleton.joints[child] - skeleton.joints[joint]))
    return np.array(axes)


@dataclass
class Rig:
    skeleton: Skeleton = STANDARD
    names: dict = field(default_factory=lambda: bone_names("mixamo"))
    unit: float = 100.0
    up: str = "y"
    rest: shellsplat.Pose = field(default_factory=shellsplat.Pose)  # that the zero pose shows, unless there are `axes`
    axes: np.ndarray | None = None  # [J, 4] each bone's own, in which offsets and rotations are written
    orders: tuple = ("ZXY",)  # that the joints take in turn
    positions: str = ""  # what the position channels of other joints than the root hold: "offsets" or "changes"

    def bvh(self, motion):
        skeleton = self.skeleton
        world = rotations.inverse(UP_AXES[self.up])
        rest = skeleton.transforms(self.rest).quats
        axes = rotations.inverse(rotations.multiply(world, rest)) if self.axes is None else self.axes
        posed = motion.transforms(skeleton)
        local = skeleton.local(rotations.multiply(world, rotations.multiply(posed.quats, axes)))
        bones = skeleton.joints - skeleton.joints[skeleton.parents]
        offsets = rotations.rotate(rotations.inverse(axes[skeleton.parents]), bones) * self.unit
        offsets[0] = 0
        columns = []

        def block(joint):
            order = self.orders[joint % len(self.orders)]
            channels = [f"{axis}rotation" for axis in order]
            if joint == 0:
                columns.append(rotations.rotate(world, posed.apply(skeleton.joints)[:, 0]) * self.unit)
            elif self.positions:
                columns.append(np.tile(offsets[joint] * (self.positions == "offsets") + 1e-6, (len(motion), 1)))
            if joint == 0 or self.positions:
                channels = ["Xposition", "Yposition", "Zposition", *channels]
            turns = Rotation.from_quat(local[:, joint], scalar_first=True)
            columns.append(turns.as_euler(order, degrees=True))
            children = "".join(map(block, np.flatnonzero(skeleton.parents == joint)))
            name = self.names.get(skeleton.names[joint], skeleton.names[joint])
            head = f"{'JOINT' if joint else 'ROOT'} {name}\n{{\nOFFSET {' '.join(map(str, offsets[joint]))}\n"
            end = "End Site\n{\nOFFSET 0 0 0\n}\n"
            return f"{head}CHANNELS {len(channels)} {' '.join(channels)}\n{children or end}}}\n"

        hierarchy = block(0)
        rows = "\n".join(" ".join(f"{value:.6f}" for value in row) for row in np.hstack(columns))
        return f"HIERARCHY\n{hierarchy}MOTION\nFrames: {len(motion)}\nFrame Time: {1 / motion.fps:.7f}\n{rows}\n"

    def write(self, motion, folder):
        (folder / "a.bvh").write_text(self.bvh(motion), "utf-8")
        return folder / "a.bvh"

    def through(self, motion, folder, **options):
        """The motion after it has been written on this rig and opened again."""
        return shellsplat.load_motion(self.write(motion, folder), **options)
