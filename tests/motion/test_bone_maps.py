import json
import re

import numpy as np
import pytest
from rigs import Rig, bone_names, joints_of, reshaped

import shellsplat
from shellsplat import ShellsplatError
from shellsplat.body.joints import mirrored
from shellsplat.body.standard import STANDARD
from shellsplat.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:Gimbal lock")
_NAMES = bone_names("numbered")
_ENDS = {joint: _NAMES[joint] for joint in ("left_wrist", "right_wrist", "left_ankle", "right_ankle")}


@pytest.fixture
def ape(tmp_path, walk):
    """Its names say nothing, and its arms are as long as its legs."""
    return Rig(reshaped(STANDARD, elbow=(0.15, 0, 0), wrist=(0.15, 0, 0)), _NAMES).write(walk, tmp_path)


def test_doubt_is_refused_with_the_unmapped_bones(ape):
    with pytest.raises(ShellsplatError, match=r"its left_wrist, right_wrist.*Unmapped bones: Bone.000, Bone.001"):
        shellsplat.load_motion(ape)
    found = shellsplat.map_bones(ape)
    assert "left_ankle" in found.missing
    assert sorted(found.unmapped) == sorted(_NAMES.values())


def test_wrists_and_ankles_are_enough_and_a_saved_map_serves_again(ape, tmp_path, walk):
    found = shellsplat.map_bones(ape, _ENDS)
    assert (found.joints, found.missing, found.unmapped) == (_NAMES, [], [])
    found.save(tmp_path / "map.json")
    motion = shellsplat.load_motion(ape, bones=tmp_path / "map.json")
    assert np.allclose(motion.quats, shellsplat.load_motion(ape, bones=_ENDS).quats)
    legs = [joints_of(each)[:, [4, 5, 7, 8]] - joints_of(each)[:, :1] for each in (motion, walk)]
    assert np.abs(legs[0] - legs[1]).max() < 0.01


def test_a_choice_overrides_the_matching_or_leaves_a_joint_out(tmp_path, walk):
    path = Rig().write(walk, tmp_path)
    found = shellsplat.map_bones(path, {"spine1": "spine2", "left_foot": "", "neck": None})
    assert (found.joints["spine1"], found.joints["neck"]) == ("spine2", "neck")
    assert found.unmapped == ["mixamorig:LeftToeBase", "spine1"]
    toes = shellsplat.load_motion(path, bones={"left_foot": ""}).local(STANDARD)[:, 10:12, 0]
    assert np.abs(toes[:, 1]).min() < 0.99 < np.abs(toes[:, 0]).min()


def test_a_saved_map_holds_only_the_choices_so_that_it_can_be_corrected(tmp_path, walk):
    path = Rig().write(walk, tmp_path)
    swapped = {"left_wrist": "mixamorig:RightHand", "right_wrist": "mixamorig:LeftHand"}
    shellsplat.map_bones(path, swapped).save(tmp_path / "map.json")
    content = json.loads((tmp_path / "map.json").read_text())
    assert content["found"]["left_elbow"] == "mixamorig:RightForeArm"
    content["joints"] |= {"left_wrist": "mixamorig:LeftHand", "right_wrist": "mixamorig:RightHand"}
    (tmp_path / "map.json").write_text(json.dumps(content))
    assert shellsplat.map_bones(path, tmp_path / "map.json").joints == bone_names("mixamo")


@pytest.mark.parametrize(
    ("joint", "bone", "message"),
    [
        ("left_elbow", "LeftHand", "left_elbow and left_wrist are both 'mixamorig:LeftHand'"),
        ("left_wrist", "RightHand", "left_wrist and right_wrist are both"),
        ("left_knee", "LeftArm", "left_knee and left_shoulder are both"),
        ("left_knee", "LeftToeBase", "left_knee and left_foot are both"),
        ("head", "LeftArm", "left_shoulder and head are both"),
    ],
)
def test_one_bone_for_two_joints_is_refused(tmp_path, walk, joint, bone, message):
    with pytest.raises(ShellsplatError, match=message):
        shellsplat.load_motion(Rig().write(walk, tmp_path), bones={joint: f"mixamorig:{bone}"})


@pytest.mark.parametrize(("joint", "other"), [("left_knee", "left_elbow"), ("left_shoulder", "left_elbow")])
def test_a_joint_on_another_limb_or_out_of_order_is_refused(tmp_path, walk, joint, other):
    names = bone_names("mixamo")
    with pytest.raises(ShellsplatError, match=rf"{joint} \('mixamorig:LeftForeArm'\) cannot hang from left_"):
        shellsplat.load_motion(Rig().write(walk, tmp_path), bones={joint: names[other], other: names[joint]})


def test_sides_that_the_shape_contradicts_are_unsure(tmp_path, walk, capsys):
    names = {mirrored(joint): bone for joint, bone in bone_names("mixamo").items()}
    assert main(["bones", str(Rig(names=names).write(walk, tmp_path))]) == 0
    assert "Unsure: left_ankle, right_ankle, left_wrist, right_wrist" in capsys.readouterr().out


def test_a_head_that_is_only_an_end_site_follows_the_neck(tmp_path, walk):
    path = Rig().write(walk, tmp_path)
    head = "JOINT head\n{\n"
    before, after = path.read_text().split(head)
    offset, _, after = after.split("\n", 2)
    hierarchy, rows = (before + "End Site\n{\n" + offset + "\n" + after.split("}\n", 1)[1]).split("Time: 0.0333333\n")
    column = 3 + 3 * before.count("CHANNELS")
    rows = np.delete(np.loadtxt(rows.splitlines()), range(column, column + 3), axis=1)
    np.savetxt(path, rows, header=hierarchy + "Time: 0.0333333", comments="")
    assert "head" not in shellsplat.map_bones(path).joints
    assert np.abs(joints_of(shellsplat.load_motion(path)) - joints_of(walk)).max() < 0.03


@pytest.mark.parametrize(
    ("bones", "message"),
    [
        ({"left_paw": "Bone.001"}, "not left_paw"),
        ({"head": "Kopf"}, "does not have: 'Kopf'"),
        ({"left_wrist": 3}, "a bone's name, and does not for left_wrist"),
        ("none.json", "cannot read"),
    ],
)
def test_a_wrong_map_says_why(ape, bones, message):
    with pytest.raises(ShellsplatError, match=message):
        shellsplat.load_motion(ape, bones=bones)


def test_bones_of_one_name_are_numbered_so_that_a_map_can_name_them(tmp_path, walk):
    path = Rig().write(walk, tmp_path)
    expected = shellsplat.load_motion(path)
    path.write_text(re.sub(r"JOINT \S+", "JOINT Bone", path.read_text()).replace("ROOT pelvis", "ROOT Bone.002"))
    found = shellsplat.map_bones(path)
    assert found.bones[:4] == ("Bone.002", "Bone", "Bone.001", "Bone.003")
    shellsplat.map_bones(path, found.joints).save(tmp_path / "map.json")
    assert np.allclose(shellsplat.load_motion(path, bones=tmp_path / "map.json").quats, expected.quats)


def test_a_map_replaces_no_other_kind_of_file(ape, tmp_path):
    (tmp_path / "model.json").write_text('{"format_version": 1}')
    for path in (ape, tmp_path / "model.json"):
        before = path.read_bytes()
        with pytest.raises(ShellsplatError, match="bone map"):
            shellsplat.map_bones(ape).save(path)
        assert path.read_bytes() == before


def test_the_command_line_writes_a_map_to_fill_in(ape, tmp_path, avatar_file, capsys):
    path = tmp_path / "map.json"
    assert main(["bones", str(ape), "-o", str(path)]) == 0
    assert "Still needed: left_wrist" in capsys.readouterr().out
    content = json.loads(path.read_text())
    assert "Bone.020" in content["unmapped"]
    render = ["render", str(avatar_file), "--motion", str(ape), "--bones", str(path), "--size", "16x16"]
    render += ["-o", str(tmp_path / "a.png")]
    assert main(render) == 1
    content["joints"] |= _ENDS
    path.write_text(json.dumps(content), "utf-16")
    assert main(render) == 0
