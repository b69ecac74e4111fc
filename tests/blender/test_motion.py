import bpy
import numpy as np
import pytest
from support import generate, head_of, ops, person, select

_LIMBS = {"shoulder": "elbow", "elbow": "wrist", "hip": "knee", "knee": "ankle"}


def _joints(rig):
    return np.array([head_of(rig, bone.name) for bone in rig.data.bones if bone.use_deform])


def _directions(rig, name=lambda joint: joint):
    ends = [(f"{side}_{a}", f"{side}_{b}") for side in ("left", "right") for a, b in _LIMBS.items()]
    bones = np.array([head_of(rig, name(b)) - head_of(rig, name(a)) for a, b in ends])
    return bones / np.linalg.norm(bones, axis=1, keepdims=True)


def test_arrives_relaxed_on_a_tidy_armature():
    rig, _ = generate(1)
    assert head_of(rig, "left_wrist")[2] < head_of(rig, "spine1")[2]
    assert {each.name: len(each.bones) for each in rig.data.collections} == {
        "Spine": 6,
        "Arms": 8,
        "Legs": 8,
        "Fingers": 30,
    }


def test_the_armature_comes_to_a_cloud_that_was_moved_alone():
    rig, cloud = person(1)
    cloud.location = (2, 1, 0)
    ops.pose_mode()
    assert (rig.mode, rig.location[:], cloud.location[:]) == ("POSE", (2, 1, 0), (0, 0, 0))
    ops.reshape(slider="height", value=1)
    assert rig.mode == "POSE"


def test_presets_and_mirroring():
    rig, _ = person(1)
    ops.pose(preset="pointing")
    pointing = head_of(rig, "right_index3")
    ops.mirror_pose(source="both")
    assert np.allclose(head_of(rig, "left_index3"), pointing * (-1, 1, 1), atol=0.005)
    ops.pose(preset="t_pose")
    ops.pose_hands(preset="fist", side="left")
    assert head_of(rig, "left_index3")[0] < -head_of(rig, "right_index3")[0] - 0.03
    ops.mirror_pose(source="left")
    assert np.allclose(head_of(rig, "left_index3"), head_of(rig, "right_index3") * (-1, 1, 1), atol=0.002)
    with pytest.raises(RuntimeError, match="no pose named"):
        ops.pose(preset="dab")


@pytest.mark.parametrize("preset", ["relaxed", "sitting", "t_pose"])
def test_ik_keeps_the_pose_and_reaches(preset):
    rig, _ = person(1)
    ops.pose(preset=preset)
    before = _joints(rig)
    ops.ik(enable=True)
    assert np.abs(_joints(rig) - before).max() < 0.005
    for control, joint, place in (
        ("left_foot_ik", "left_ankle", (0.1, -0.2, 0.35)),
        ("right_hand_ik", "right_wrist", (-0.2, -0.25, 1.1)),
    ):
        matrix = rig.pose.bones[control].matrix.copy()
        matrix.translation = place
        rig.pose.bones[control].matrix = matrix
        assert np.linalg.norm(head_of(rig, joint) - place) < 0.01
    assert head_of(rig, "left_knee")[1] < -0.2
    reached = _joints(rig)
    ops.ik(enable=False)
    assert np.abs(_joints(rig) - reached).max() < 0.001
    assert len(rig.data.bones) == 52


@pytest.mark.parametrize("motion", ["idle", "walk", "jog", "wave", "kick"])
def test_built_in_motions_loop_with_planted_feet(motion, scene):
    rig, _ = person(1)
    ops.animate(motion=motion)
    period = int(np.ptp(rig.animation_data.action.frame_range))
    toes = []
    wrists = []
    for frame in range(1, period + 10):
        scene.frame_set(frame)
        toes.append(head_of(rig, "left_foot"))
        wrists.append(head_of(rig, "right_wrist") - head_of(rig, "pelvis"))
    assert np.allclose(wrists[period:], wrists[:9], atol=1e-4)
    toes = np.array(toes)
    down = toes[:, 2] < toes[:, 2].min() + 0.003
    steps = np.linalg.norm(np.diff(toes, axis=0), axis=1)[down[1:] & down[:-1]]
    assert len(steps) >= 2
    assert steps.max() < 0.006


def test_any_armature_in_the_scene_is_retargeted(scene, tmp_path):
    """The source has Mixamo's names, and comes through FBX in centimetres."""
    source, cloud = person(1)
    ops.animate(motion="kick")
    mixamo = {"hip": "UpLeg", "knee": "Leg", "ankle": "Foot", "foot": "ToeBase", "collar": "Shoulder"}
    mixamo |= {"shoulder": "Arm", "elbow": "ForeArm", "wrist": "Hand"}
    names = {
        f"{side}_{ours}": f"mixamorig:{side.title()}{theirs}"
        for side in ("left", "right")
        for ours, theirs in mixamo.items()
    }
    bpy.data.objects.remove(cloud)
    for ours, theirs in names.items():
        source.data.bones[ours].name = theirs
    scene.frame_end = 40
    settings = {"global_scale": 100, "bake_anim_use_all_actions": False, "bake_anim_use_nla_strips": False}
    bpy.ops.export_scene.fbx(filepath=str(tmp_path / "kick.fbx"), use_selection=True, **settings)
    bpy.data.objects.remove(source)
    bpy.ops.import_scene.fbx(filepath=str(tmp_path / "kick.fbx"), automatic_bone_orientation=True)
    (source,) = (each for each in bpy.context.selected_objects if each.type == "ARMATURE")
    rig, _ = person(1)
    select(rig, source)
    ops.retarget()
    for frame in (5, 20, 30):
        scene.frame_set(frame)
        assert (_directions(rig) * _directions(source, names.get)).sum(axis=1).min() > np.cos(np.radians(3))
        assert 0.03 < head_of(rig, "left_ankle")[2] < 0.12


def test_files_become_actions(shared, scene):
    rig, _ = person(1)
    ops.animate(motion="idle")
    idle = rig.animation_data.action
    for path in (next(shared.glob("motions/**/*.bvh")), next(shared.glob("samples/**/*.npz"))):
        ops.import_motion(filepath=str(path))
        assert rig.animation_data.action.name == path.stem
        scene.frame_set(2)
        assert -0.03 < _joints(rig)[:, 2].min() < 0.15
    assert idle.use_fake_user
