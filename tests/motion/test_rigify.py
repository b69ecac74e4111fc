"""Generated Rigify rigs, with the parents that Rigify and Blender's exporters give their bones."""

import numpy as np
import pytest
from rigs import FINGERED, bone_names

from shellsplat.body.joints import BODY
from shellsplat.motion.capture import Capture
from shellsplat.motion.matching import match, matched_bones

_INDEX = {f"{side}_index{bone}": f"f_index.0{bone}.{side[0].upper()}" for side in ("left", "right") for bone in "123"}
_PARTS = bone_names("rigify") | _INDEX | {"neck": "spine.005"}  # by joint
_JOINTS = {part: joint for joint, part in _PARTS.items()} | {"spine.004": "neck", "nose": "head"}
_PARENTS = {
    part: _PARTS[FINGERED.names[FINGERED.parents[FINGERED.names.index(joint)]]]
    for joint, part in _PARTS.items()
    if joint != "pelvis"
} | {"spine.004": "spine.003", "spine.005": "spine.004", "nose": "spine.006"}
_LOOSE = ("thigh", "shoulder", "upper_arm", "nose")  # the parts that hang from no DEF bone


def _full():
    """Each bone's parent."""
    parents = {"torso": "root", "ORG-spine": "torso", "DEF-spine": "root", "neck": "ORG-spine.003", "head": "neck"}
    for part, parent in _PARENTS.items():
        parents[f"ORG-{part}"] = f"{'DEF' if parent.startswith('hand') else 'ORG'}-{parent}"
        parents[f"DEF-{part}"] = f"{'ORG' if part.startswith(_LOOSE) else 'DEF'}-{parent}"
    return parents | {f"DEF-shoulder.{side}": f"ORG-shoulder.{side}" for side in "LR"}


def _fbx():
    """The DEF bones and their ancestors."""
    parents = _full()
    kept = [bone for bone in parents if bone.startswith("DEF")]
    for bone in kept:
        if parents[bone] != "root":
            kept.append(parents[bone])
    return {bone: parents[bone] for bone in kept}


def _gltf():
    """The DEF bones alone."""
    return {bone: above if above.startswith("DEF") else "root" for bone, above in _full().items() if "DEF" in bone}


def _capture(parents, motion):
    names = ["root"]
    for name in names:
        names += sorted(bone for bone, parent in parents.items() if parent == name)
    joints = [FINGERED.names.index(_JOINTS.get(name[len("DEF-") :], "pelvis")) for name in names]
    posed = motion.transforms(FINGERED)
    indices = np.array([-1, *(names.index(parents[name]) for name in names[1:])])
    positions = posed.apply(FINGERED.joints)[:, joints]
    return Capture("rig", tuple(names), indices, FINGERED.joints[joints], posed.quats[:, joints], positions, 30)


@pytest.mark.parametrize("layout", [_full, _fbx, _gltf])
def test_the_deforming_bones_are_matched(layout, walk):
    capture = _capture(layout(), walk)
    assert {joint: capture.joints[bone] for joint, bone in match(capture).items()} == {
        joint: f"DEF-{part}" for joint, part in _PARTS.items()
    }
    assert matched_bones(capture).unsure == ()


def test_loose_arms_on_an_unusual_spine_are_unsure_until_the_chest_is_chosen(walk):
    capture = _capture(_gltf() | {"DEF-spine.007": "DEF-spine.006"}, walk)
    assert matched_bones(capture).unsure == ("spine3",)
    found = matched_bones(capture, {"spine3": "DEF-spine.003"})
    assert found.unsure == ()
    assert [found.joints[joint] for joint in BODY if joint != "head"] == [
        f"DEF-{_PARTS[joint]}" for joint in BODY if joint != "head"
    ]


def test_a_broken_hierarchy_under_other_names_is_unsure_and_says_so(walk, caplog):
    parents = {bone.replace("DEF", "SKN"): parent.replace("DEF", "SKN") for bone, parent in _gltf().items()}
    match(_capture(parents, walk))
    assert "unsure which bones of rig are its pelvis, spine3, head" in caplog.text


def test_a_wrist_that_lacks_the_rigs_fingers_is_unsure(walk):
    assert matched_bones(_capture(_gltf() | {"DEF-f_index.01.L": "root"}, walk)).unsure == ("left_wrist",)
