import numpy as np
import pytest

from people_files import character
from shellsplat.body.joints import SMPL_H
from shellsplat.importing.mesh_sampling import sample_meshes
from shellsplat.importing.sources import read_source

_ELBOW = SMPL_H.index("left_elbow")
_LIMBS = {"hip": "UpperLeg", "knee": "LowerLeg", "ankle": "Foot", "shoulder": "UpperArm", "elbow": "LowerArm"}


@pytest.fixture(scope="module")
def skeleton(avatar):
    return avatar.skeleton


def _strongest(mesh):
    return [SMPL_H[joint] for joint in mesh.skin_weights.joints[::3, 0]]


def test_bones_are_matched_and_a_twist_bone_gives_its_weight_to_its_parent(tmp_path, skeleton):
    source = read_source(character(skeleton).save(tmp_path / "a.glb"))
    assert np.allclose([source.joints[name] for name in SMPL_H], skeleton.joints[: len(SMPL_H)], atol=1e-6)
    assert _strongest(source.meshes[0]) == [*SMPL_H, "left_elbow"]


def test_a_skin_is_posed_as_the_file_shows_it(tmp_path, skeleton):
    file = character(skeleton)
    file.json["nodes"][_ELBOW]["rotation"] = [0, 0, 0.5**0.5, 0.5**0.5]
    file.json["nodes"][-1]["translation"] = [9, 9, 9]  # a skinned mesh's own transform does not count
    source = read_source(file.save(tmp_path / "a.glb"))
    assert np.allclose(source.meshes[0].vertices[-3], source.joints["left_elbow"] + (0, 0, 0.1), atol=1e-6)
    assert source.joints["left_wrist"][2] > source.joints["left_elbow"][2] + 0.2


def test_meshes_without_a_skin_follow_their_bone_or_what_is_nearest(tmp_path, skeleton):
    file = character(skeleton)
    file.json["nodes"][SMPL_H.index("head")]["children"].append(file.add("nodes", name="hat", mesh=file.mesh()))
    file.add("nodes", name="ring", mesh=1, translation=[-2, 1.4, 0], scale=[0.01] * 3)
    meshes = {mesh.name: mesh for mesh in read_source(file.save(tmp_path / "a.glb")).meshes}
    assert set(_strongest(meshes["hat"])) == {"head"}
    assert _strongest(meshes["ring"])[0].startswith("right_")


@pytest.mark.parametrize("version", [0, 1])
def test_a_vrm_names_its_own_bones(tmp_path, skeleton, version):
    table = {"pelvis": "hips", "spine3": "chest", "left_thumb1": ["leftThumbProximal", "leftThumbMetacarpal"][version]}
    for side in ("left", "right"):
        table |= {f"{side}_{joint}": side + bone for joint, bone in (_LIMBS | {"wrist": "Hand"}).items()}
    nodes = {bone: {"node": SMPL_H.index(joint)} for joint, bone in table.items()}
    file = character(skeleton, names=["bone"] * len(SMPL_H))
    if version:
        meta = {"name": "Mia", "authors": ["Ann"], "licenseUrl": "CC_BY"}
        file.json["extensions"] = {"VRMC_vrm": {"meta": meta, "humanoid": {"humanBones": nodes}}}
    else:
        meta = {"title": "Mia", "author": "Ann", "licenseName": "CC_BY"}
        bones = [node | {"bone": bone} for bone, node in nodes.items()]
        file.json["extensions"] = {"VRM": {"meta": meta, "humanoid": {"humanBones": bones}}}
        file.add("nodes", children=[0], rotation=[0, 1, 0, 0])
    source = read_source(file.save(tmp_path / "a.vrm"))
    assert source.joints.keys() == table.keys()
    assert all(np.allclose(place, skeleton.joint(name), atol=1e-6) for name, place in source.joints.items())
    assert source.credits == ({"title": "Mia", "author": "Ann", "licence": "CC_BY", "source": ""},)


def test_a_biped_keeps_its_pelvis_and_neck(tmp_path, skeleton):
    file = character(skeleton)
    nodes = dict(zip(SMPL_H, file.json["nodes"]))
    for limb, parent, biped_parent in (("hip", "pelvis", "spine1"), ("collar", "spine3", "neck")):
        for bone in (SMPL_H.index(f"{side}_{limb}") for side in ("left", "right")):
            nodes[parent]["children"].remove(bone)
            nodes[biped_parent]["children"].append(bone)
            offset = np.subtract(file.json["nodes"][bone]["translation"], nodes[biped_parent]["translation"])
            file.json["nodes"][bone]["translation"] = offset.tolist()
    assert _strongest(read_source(file.save(tmp_path / "a.glb")).meshes[0]) == [*SMPL_H, "left_elbow"]


def test_a_rig_that_is_no_person_is_dropped(tmp_path, skeleton):
    file = character(skeleton, names=[f"link{number}" for number in range(len(SMPL_H))])
    for bone, node in enumerate(file.json["nodes"][: len(SMPL_H)]):
        node["children"] = [bone + 1]
    source = read_source(file.save(tmp_path / "a.glb"))
    assert source.joints == {}
    assert source.meshes[0].skin_weights is None


@pytest.mark.parametrize(
    "name", ["cryptovoxels.vrm", "renderpeople_nathan_untextured.glb", "valid_White_M_1_Busi_meshopt.glb"]
)
def test_a_real_character_has_its_gaussians_by_their_joints(shared, name):
    source = read_source(shared / "people/characters" / name)
    height = source.joints["head"][2] - source.joints["left_ankle"][2]
    gaussians, weights, _ = sample_meshes(source.meshes, height / 100, lit=False)
    assert source.joints["left_wrist"][0] > source.joints["right_wrist"][0]
    assert len(source.joints) > 40
    for joint in ("head", "left_wrist", "right_ankle", "right_index2"):
        middle = np.average(gaussians.means, axis=0, weights=weights.share([SMPL_H.index(joint)]))
        assert np.linalg.norm(middle - source.joints[joint]) < 0.1 * height
