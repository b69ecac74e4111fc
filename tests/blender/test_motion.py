import json
from pathlib import Path

import bpy
import numpy as np
import pytest
from support import generate, head_of, in_backend, ops, person, select, simplified_person

_LIMBS = {"shoulder": "elbow", "elbow": "wrist", "hip": "knee", "knee": "ankle"}

# The walk as other programs write it.
_WRITE_FILES = """
from pathlib import Path
sys.path.append(sys.argv[2])
from rigs import STANDARD, Rig, along_axis, bone_names, reshaped
walk = ss.load_motion("walk").at(np.arange(12) / 30, advance=True)
rigs = {
    "control": Rig(),
    "along x": Rig(axes=along_axis(STANDARD, 0), names=bone_names("rigify")),
    "along y": Rig(axes=along_axis(STANDARD, 1), positions="offsets", names=bone_names("mmd")),
    "changes": Rig(positions="changes"),
    "ape": Rig(reshaped(STANDARD, elbow=(0.15, 0, 0), wrist=(0.15, 0, 0)), bone_names("numbered")),
}
for name, rig in rigs.items():
    Path(sys.argv[1], f"{name}.bvh").write_text(rig.bvh(walk), "utf-8")
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("motions")
    in_backend(_WRITE_FILES, folder, Path(__file__).parents[1] / "motion")
    return folder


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


def _played(rig, frames=(1, 6, 11)):
    played = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        played.append(_joints(rig))
    return np.array(played)


def _imported(path):
    """Through Blender's own importer."""
    bpy.ops.import_anim.bvh(filepath=str(path), global_scale=0.01)
    return bpy.context.active_object


@pytest.fixture
def control(files, scene):
    """An avatar at rest, and its joints when it plays the plain file."""
    scene.render.fps = 30
    rig, _ = simplified_person()
    ops.import_motion(filepath=str(files / "control.bvh"))
    played = _played(rig)
    assert np.abs(played[0] - played[-1]).max() > 0.3
    rig.animation_data_clear()
    return rig, played


def _copy(rig, source):
    rig.animation_data_clear()
    select(rig)
    ops.retarget(source=source.name)


def test_any_bone_axes_and_a_mirroring_scale_come_through_blenders_importer(files, control):
    rig, expected = control
    for name in ("control", "along x", "along y", "changes"):
        _copy(rig, _imported(files / f"{name}.bvh"))
        assert np.linalg.norm(_played(rig) - expected, axis=-1).max() < 0.05, name

    source = _imported(files / "control.bvh")
    source.scale.x = -1
    _copy(rig, source)
    names = [bone.name for bone in rig.data.bones if bone.use_deform]
    sides = {"left": "right", "right": "left"}
    opposite = [names.index("_".join(sides.get(word, word) for word in name.split("_"))) for name in names]
    assert np.abs(_played(rig) - expected[:, opposite] * (-1, 1, 1)).max() < 0.01


def test_an_armature_that_blender_does_not_pose_is_copied_and_left_as_it_was(files, control, scene):
    rig, expected = control
    source = _imported(files / "control.bvh")
    collection = bpy.data.collections.new("Sources")
    scene.collection.children.link(collection)
    source.users_collection[0].objects.unlink(source)
    collection.objects.link(source)
    layer = bpy.context.view_layer.layer_collection.children["Sources"]
    states = (
        (source.data, "pose_position", "REST"),
        (source, "hide_viewport", True),
        (collection, "hide_viewport", True),
        (layer, "exclude", True),
    )
    for owner, name, value in states:
        setattr(owner, name, value)
        scene.frame_set(1)
        _copy(rig, source)
        assert np.abs(_played(rig) - expected).max() < 0.01, name
        assert (getattr(owner, name), source.users_collection) == (value, (collection,))


def test_strips_are_copied_though_the_object_has_a_key(files, control):
    rig, expected = control
    source = _imported(files / "control.bvh")
    animation = source.animation_data
    animation.nla_tracks.new().strips.new("walk", 21, animation.action)
    animation.action = None
    source.keyframe_insert("location", frame=1)
    _copy(rig, source)
    assert np.abs(_played(rig, (21, 26, 31)) - expected).max() < 0.01


def test_hips_may_be_the_armature_object(files, control, scene):
    rig, expected = control
    source = _imported(files / "control.bvh")
    hips = source.pose.bones["pelvis"]
    matrices = []
    for frame in range(1, 13):
        scene.frame_set(frame)
        matrices.append(source.matrix_world @ hips.matrix @ hips.bone.matrix_local.inverted())
    bpy.ops.object.mode_set(mode="EDIT")
    source.data.edit_bones.remove(source.data.edit_bones["pelvis"])
    bpy.ops.object.mode_set(mode="OBJECT")
    for frame, matrix in enumerate(matrices, 1):
        source.matrix_world = matrix
        source.keyframe_insert("location", frame=frame)
        source.keyframe_insert("rotation_euler", frame=frame)
    _copy(rig, source)
    assert np.abs(_played(rig) - expected).max() < 0.01


def test_a_map_is_corrected_and_applying_it_replaces_only_its_own_unedited_action(control, scene, tmp_path):
    rig, expected = control
    bpy.data.batch_remove(bpy.data.actions)
    shown = scene.shellsplat_bones
    shown.rows["left_wrist"].bone = "mixamorig:RightHand"
    with pytest.raises(RuntimeError, match="left_wrist and right_wrist"):
        ops.apply_bone_map()
    shown.rows["right_wrist"].bone = "mixamorig:LeftHand"
    ops.apply_bone_map()
    ops.save_bone_map(filepath=str(tmp_path / "swapped.json"))
    ops.reset_bone_map()
    assert (shown.choices(), shown.rows["left_wrist"].bone) == ({}, "mixamorig:LeftHand")
    ops.load_bone_map(filepath=str(tmp_path / "swapped.json"))
    assert shown.choices().keys() == {"left_wrist", "right_wrist"}
    shown.rows["left_wrist"].bone = "mixamorig:LeftHand"
    shown.rows["right_wrist"].is_chosen = False
    ops.apply_bone_map()
    assert np.abs(_played(rig) - expected).max() < 0.001
    assert bpy.data.actions.keys() == ["control"]

    def curve(action):
        return action.layers[0].strips[0].channelbags[0].fcurves[0]

    edits = (
        lambda action: setattr(curve(action).keyframe_points[0], "co", (1, 0.5)),
        lambda action: setattr(curve(action).keyframe_points[-1], "interpolation", "CONSTANT"),
        lambda action: curve(action).modifiers.new("NOISE"),
        lambda action: setattr(action, "name", "Mine"),
        lambda action: setattr(action, "use_fake_user", True),
    )
    for count, edit in enumerate(edits, 2):
        edit(rig.animation_data.action)
        ops.apply_bone_map()
        assert len(bpy.data.actions) == count

    ops.animate(motion="wave")
    with pytest.raises(RuntimeError, match="Import a BVH"):
        ops.apply_bone_map()
    assert (rig.animation_data.action.name, shown.choices()) == ("wave", {"left_wrist": "mixamorig:LeftHand"})


def test_unmatched_bones_are_mapped_in_the_panel_and_saved(files, control, scene, tmp_path):
    rig, expected = control
    legs = [index for index, bone in enumerate(rig.data.bones) if bone.name.endswith(("knee", "ankle"))]
    with pytest.raises(RuntimeError, match=r"left_wrist.*Bone Map"):
        ops.import_motion(filepath=str(files / "ape.bvh"))
    assert rig.animation_data is None
    shown = scene.shellsplat_bones
    assert (len(shown.unmapped()), shown.rows[0].name, shown.rows[0].is_needed) == (22, "left_wrist", True)
    for joint, number in (("left_ankle", 7), ("right_ankle", 8), ("left_wrist", 20), ("right_wrist", 21)):
        shown.rows[joint].bone = f"Bone.{number:03}"
    ops.apply_bone_map()
    assert np.abs(_played(rig) - expected)[:, legs].max() < 0.01
    assert (shown.rows["left_knee"].bone, shown.unmapped()) == ("Bone.004", [])
    ops.save_bone_map(filepath=str(tmp_path / "ape.json"))
    assert json.loads((tmp_path / "ape.json").read_text())["found"]["head"] == "Bone.015"

    source = _imported(files / "ape.bvh")
    _copy(rig, source)  # the same skeleton takes the same choices
    ops.import_motion(filepath=str(files / "control.bvh"))  # and another does not
    assert shown.rows["left_wrist"].bone == "mixamorig:LeftHand"
    with pytest.raises(RuntimeError, match="Bone Map"):
        _copy(rig, source)
    ops.load_bone_map(filepath=str(tmp_path / "ape.json"))
    assert np.abs(_played(rig) - expected)[:, legs].max() < 0.01
    rig.animation_data_clear()
    ops.import_motion(filepath=str(files / "ape.bvh"), bones=str(tmp_path / "ape.json"))
    assert rig.animation_data.action.name.startswith("ape")
