"""What the artist does to an armature, and to the scene around it."""

import bpy
import numpy as np
import pytest
from mathutils import Euler, Matrix, Vector
from support import generate, head_of, ops, person, pixels, psnr, select


@pytest.fixture
def armature(addon):
    return addon("scene.armature")


@pytest.fixture
def edit_bones(addon):
    return addon("scene.modes").edit_bones


def _delivery(rig):
    """The skeleton of an unedited armature, as the backend describes it."""
    bones = list(rig.data.bones)
    arrays = {
        "skeleton/joints": np.array([bone.head_local for bone in bones]),
        "skeleton/parents": np.array([bones.index(bone.parent) if bone.parent else -1 for bone in bones]),
    }
    return [bone.name for bone in bones], arrays


def _bare(armature, source, helpers=False):
    """An armature like that of the avatar `source` but with no skin, and what it was fitted to."""
    names, arrays = _delivery(source)
    roles = [armature.roles(source)[name] for name in names]
    description = {"joints": names, "roles": roles, "sources": [-1] * len(names), "bone_names": {}}
    if helpers:
        count = len(names)
        description["joints"] = names + [f"shell {name}" for name in names]
        description["roles"] = roles + ["helper"] * count
        description["sources"] += range(count)
        joints, parents = arrays.values()
        arrays["skeleton/joints"] = np.vstack([joints, joints + np.random.default_rng(0).normal(0, 0.01, joints.shape)])
        arrays["skeleton/parents"] = np.append(parents, np.where(parents < 0, -1, parents + count))
    rig = bpy.data.objects.new("Bare", bpy.data.armatures.new("Bare"))
    bpy.context.scene.collection.objects.link(rig)
    armature.fit(rig, description, arrays)
    return rig, description, arrays


def _rest(rig):
    return {bone.name: np.array([*bone.matrix_local, (*bone.tail_local, 1)]) for bone in rig.data.bones}


def _heads(rig, armature):
    return np.array([head_of(rig, name) for _, name in sorted(armature.bone_names(rig).items())])


def _apply(matrix, *objects):
    objects[0].matrix_world = matrix
    select(*objects)
    bpy.ops.object.transform_apply()


def _edit_skeleton(bones):
    bones["left_elbow"].head += Vector((0.02, 0.01, 0))
    bones["right_knee"].tail += Vector((0, 0.03, 0))
    bones["right_shoulder"].roll += 0.4
    bones["head"].name = "skull"
    for name, parent in (("head", "skull"), ("tail", "pelvis"), ("root", None)):
        added = bones.new(name)
        added.head = (0, 0.1, 1)
        added.tail = (0, 0.3, 1.1)
        added.roll = 1
        added.parent = bones.get(parent or "")
    bones["pelvis"].parent = bones["root"]


def test_the_applied_matrix_is_recovered_whatever_bones_were_moved(armature, edit_bones):
    source, _ = person(1)
    for seed in range(12):
        rng = np.random.default_rng(seed)
        rig, description, arrays = _bare(armature, source)
        scale = rng.uniform(0.5, 2, 3) * rng.choice([-1, 1], 3) * rng.choice([0.01, 1, 100])
        matrix = Matrix.LocRotScale(rng.normal(size=3) * abs(scale), Euler(rng.uniform(-3, 3, 3)), scale)
        moved = rng.choice(description["joints"], seed, replace=False)
        with edit_bones(rig) as bones:
            for name in moved:
                bones[name].head += Vector(rng.normal(0, 0.01, 3))
        _apply(matrix, rig)
        assert np.allclose(armature.applied(rig), matrix, atol=1e-4 * abs(scale).max())
        joints = armature.edits(rig).get("skeleton/joints", arrays["skeleton/joints"])
        changed = (joints != arrays["skeleton/joints"]).any(axis=1)
        assert set(np.array(description["joints"])[changed]) == set(moved)


def test_moving_most_bones_together_is_no_applied_transform(armature, edit_bones):
    rig, _ = person(1)
    with edit_bones(rig) as bones:
        for bone in bones["spine1"].children_recursive:
            bone.translate(Vector((0, 0, 0.03)))
    assert np.array_equal(armature.applied(rig), np.eye(4))


def test_edits_name_the_artists_skeleton(armature, edit_bones):
    rig, _ = person(1)
    ops.ik(enable=True)
    assert armature.edits(rig) == {}
    with edit_bones(rig) as bones:
        _edit_skeleton(bones)
        bones["tail"].parent = bones["left_foot_ik"]
        bones.remove(bones["left_index2"])
    names, parents, joints, labels = (array.tolist() for array in armature.edits(rig).values())
    assert len(set(names)) == len(names) == 55
    assert {name: label for name, label in zip(names, labels) if name != label} == {"head": "skull", "head_": "head"}
    parent_of = {name: names[parent] if parent >= 0 else None for name, parent in zip(names, parents)}
    wanted = {"head_": "head", "tail": None, "pelvis": "root", "left_index3": "left_index2"}
    assert {name: parent_of[name] for name in wanted} == wanted
    assert np.allclose(joints[names.index("left_elbow")], rig.data.bones["left_elbow"].head_local)


def test_an_armature_of_version_1_is_adopted_with_its_edits(armature, edit_bones):
    rig, description, arrays = _bare(armature, person(1)[0])
    del rig.data["shellsplat_skeleton"]
    with edit_bones(rig) as bones:
        for bone in bones:
            del bone[armature.JOINT]
        bones["left_elbow"].head.x += 0.02
        bones["neck"].name = "throat"
    _apply(Matrix.LocRotScale((1, 2, 0), Euler((0, 0, 1)), (2, 2, 2)), rig)
    before = _rest(rig)
    armature.fit(rig, description, arrays)
    assert all(np.allclose(after, before[name], atol=1e-4) for name, after in _rest(rig).items())
    assert armature.bone_names(rig)["neck"] == "throat"
    assert np.isclose(np.abs(armature.edits(rig)["skeleton/joints"] - arrays["skeleton/joints"]).max(), 0.02, atol=1e-4)


def test_helpers_are_hidden_and_copy_their_sources_under_ik(addon, armature, edit_bones):
    rig, description, _ = _bare(armature, person(1)[0], helpers=True)
    assert not rig.data.collections["Helpers"].is_visible
    with edit_bones(rig) as bones:
        bones["left_shoulder"].roll += 0.3
        bones["left_elbow"].name = "elbow.L"
    addon("scene.ik").switch(rig, True)
    rig.pose.bones["left_hand_ik"].location = (0.1, -0.2, 0.1)
    rig.pose.bones["pelvis"].matrix_basis = Matrix.LocRotScale((0.02, -0.1, 0), Euler((0.1, 0.2, 0)), None)
    posed = rig.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose.bones
    names = armature.bone_names(rig)
    moves = {
        joint: np.array(posed[name].matrix @ posed[name].bone.matrix_local.inverted()) for joint, name in names.items()
    }
    assert np.abs(moves["left_elbow"][:3, :3] - moves["left_shoulder"][:3, :3]).max() > 0.5
    for joint in description["joints"][:52]:
        assert np.allclose(moves[joint][:3, :3], moves[f"shell {joint}"][:3, :3], atol=1e-4)
    shifts = [posed[name].head - posed[name].bone.head_local for name in ("pelvis", "shell pelvis")]
    assert np.allclose(*shifts, atol=1e-5)


def _exercised(rig, armature):
    """Where the joints are after each kind of posing."""
    select(rig)
    steps = (
        lambda: ops.pose(preset="pointing"),
        lambda: ops.mirror_pose(source="both"),
        lambda: ops.pose_hands(preset="fist", side="left"),
        lambda: ops.mirror_pose(source="left"),
        lambda: ops.ik(enable=True),
        lambda: ops.pose(preset="sitting"),
        lambda: ops.animate(motion="walk"),
        lambda: ops.reshape(slider="height", value=1),
    )
    heads = []
    for step in steps:
        step()
        bpy.context.scene.frame_set(40)
        heads.append(_heads(rig, armature))
    return np.vstack(heads)


def test_applied_transforms_and_renamed_bones_change_no_pose(armature):
    wanted = _exercised(person(1)[0], armature)
    for scale, tolerance in ((10, 0.001), (-0.5, 0.003)):  # Blender rolls mirrored bones by a degree, which IK shows
        rig, _ = person(1)
        for index, bone in enumerate(list(rig.data.bones)):
            bone.name = f"Bone {index}"
        matrix = Matrix.LocRotScale((3, 1, 0.5), Euler((0.4, 0.2, 2)), [scale] * 3)
        _apply(matrix, rig, *rig.children)
        heads = _exercised(rig, armature)
        assert np.abs(np.array([matrix.inverted() @ Vector(head) for head in heads]) - wanted).max() < tolerance


def test_a_preset_keeps_ik_controls_and_what_is_built_on_them(armature, edit_bones):
    rig, _ = person(1)
    ops.pose(preset="sitting")
    sitting = [head_of(rig, name) for name in ("left_wrist", "left_elbow", "right_knee", "right_ankle")]
    ops.pose(preset="cheering")
    ops.ik(enable=True)
    with edit_bones(rig) as bones:
        prop = bones.new("prop")
        prop.tail = (0, 0, 0.1)
        prop.parent = bones["left_hand_ik"]
    rig.pose.bones["right_foot_ik"].constraints.new("LIMIT_SCALE")
    ops.pose(preset="sitting")
    posed = [head_of(rig, name) for name in ("left_wrist", "left_elbow", "right_knee", "right_ankle")]
    assert np.abs(np.subtract(posed, sitting)).max() < 0.005
    assert np.allclose(head_of(rig, "left_hand_ik"), sitting[0], atol=1e-4)
    ops.animate(motion="walk")
    ops.ik(enable=True)
    assert len(rig.data.bones) == 57
    assert rig.data.bones["prop"].parent.name == "left_hand_ik"
    assert len(rig.pose.bones["right_foot_ik"].constraints) == 1
    assert rig.data.collections["IK"].is_visible


def test_a_motion_keeps_the_objects_own_keys(scene, edit_bones):
    rig, _ = person(1)
    with edit_bones(rig) as bones:
        bones.new("prop").tail = (0, 0, 0.1)
    path = rig.constraints.new("FOLLOW_PATH")
    for frame, value in ((1, 0), (21, 1)):
        rig.location.x = path.offset_factor = rig.pose.bones["prop"].location.y = value
        rig.pose.bones["head"].scale.x = 1 + value
        rig.keyframe_insert("location", frame=frame)
        path.keyframe_insert("offset_factor", frame=frame)
        rig.pose.bones["prop"].keyframe_insert("location", frame=frame)
        rig.pose.bones["head"].keyframe_insert("scale", frame=frame)
    keyed = rig.animation_data.action
    for motion in ("walk", "jog"):
        ops.animate(motion=motion, in_place=True)
        scene.frame_set(11)
        assert np.allclose([rig.location.x, path.offset_factor, rig.pose.bones["prop"].location.y], 0.5)
        assert rig.animation_data.action.name == motion
    assert keyed.use_fake_user
    assert len(keyed.layers[0].strips[0].channelbags[0].fcurves) == 10


def _in_metres(unit_scale, path):
    """A picture of two avatars, a crowd on a mesh and a promoted person, and the places of the armatures and camera."""
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    scene.unit_settings.scale_length = unit_scale
    scene.render.resolution_percentage = 15
    scene.render.film_transparent = True
    scene.frame_end = 20
    rigs = [generate(seed)[0] for seed in (1, 2)]
    ops.animate(motion="walk")
    bpy.ops.mesh.primitive_plane_add()
    bpy.context.active_object.matrix_world = Matrix.Scale(3 / unit_scale, 4) @ Matrix.Translation((0, 1.5, 0))
    ops.crowd(count=4, placement="MESH", templates=1, finest="12000")
    ops.promote(number=1)
    rigs.append(bpy.context.active_object)
    scene.frame_set(10)
    ops.render(filepath=str(path))
    return pixels(path), unit_scale * np.array([*(head_of(rig, "head") for rig in rigs), scene.camera.location])


def test_people_are_life_size_in_any_unit(tmp_path):
    picture, places = _in_metres(1, tmp_path / "metres.png")
    other, other_places = _in_metres(0.01, tmp_path / "centimetres.png")
    assert np.allclose(places, other_places, atol=2e-3)
    assert psnr(picture, other) > 35


def test_bone_edits_survive_every_change(armature, edit_bones, tmp_path):
    plain, _ = person(1)
    ops.reshape(slider="height", value=1)
    rig, _ = person(1)
    usual = _rest(rig)
    with edit_bones(rig) as bones:
        _edit_skeleton(bones)
    rig.pose.bones["tail"].constraints.new("LIMIT_ROTATION")
    edited = _rest(rig)
    ops.recolor(slot="shoes", color=(1, 0, 0))
    select(rig, plain)
    ops.redress(region="upper")
    assert all(np.allclose(after, edited[name], atol=1e-4) for name, after in _rest(rig).items())
    select(rig)
    ops.reshape(slider="height", value=1)
    for name in ("left_elbow", "right_knee", "right_shoulder"):
        assert np.allclose(_rest(rig)[name] - _rest(plain)[name], edited[name] - usual[name], atol=0.02)
    elbows = [each.data.bones["left_elbow"].head_local for each in (rig, plain)]
    assert np.allclose(elbows[0] - elbows[1], (0.02, 0.01, 0), atol=1e-3)
    ops.export_avatar(filepath=str(tmp_path / "a.npz"))
    ops.import_avatar(filepath=str(tmp_path / "a.npz"))
    imported = bpy.context.active_object
    assert np.allclose(imported.data.bones["left_elbow"].head_local, elbows[0], atol=1e-4)
    select(rig)
    for seed in (2, 1):
        ops.generate(seed=seed, replace=True)
    elbow = rig.data.bones["left_elbow"].head_local
    assert np.allclose(elbow, edited["left_elbow"][:3, 3], atol=1e-3)
    for each in (rig, imported):
        assert set(each.data.bones.keys()) == set(edited)
        assert each.data.bones["head"].parent.name == armature.bone_names(each)["head"] == "skull"
    assert rig.data.bones["pelvis"].parent.name == "root"
    assert len(rig.pose.bones["tail"].constraints) == 1
