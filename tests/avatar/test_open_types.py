"""Attributes, joints and proxy parts that the default model does not have."""

from dataclasses import replace

import numpy as np
import pytest

import shellsplat
from poses import random_pose
from shellsplat import Pose, ShellsplatError
from shellsplat.avatar.rig_edits import AddedJoint, RigEdits
from shellsplat.avatar.slots import SLOTS
from shellsplat.body.joints import Role
from shellsplat.body.proxy import ProxyMesh, layout_of
from shellsplat.body.skinning import SkinWeights
from shellsplat.core import rotations
from shellsplat.core.arrays import dot


def _reopened(avatar, tmp_path):
    avatar.save(tmp_path / "a.npz")
    return shellsplat.load_avatar(tmp_path / "a.npz")


def _third_axes(gaussians):
    return rotations.rotate(gaussians.quats, np.array([0.0, 0, 1]))


def test_a_declared_attribute_is_stored_turned_and_merged(haired, tmp_path):
    hair = haired.piece("hair")
    attributes = {**hair.gaussians.attributes, "normal": _third_axes(hair.gaussians)}
    wearer = _reopened(haired.wear(replace(hair, gaussians=replace(hair.gaussians, attributes=attributes))), tmp_path)
    posed = wearer.posed(random_pose(1))[wearer.dressed.labels.layers == SLOTS.index("hair")]
    assert dot(posed.attributes["normal"], _third_axes(posed)).min() > 0.98
    small = shellsplat.simplify(wearer, 5000)
    merged = small.posed().attributes["normal"][small.dressed.labels.layers == SLOTS.index("hair")]
    assert np.linalg.norm(merged, axis=1) == pytest.approx(1, abs=1e-3)


def test_an_added_joint_moves_what_is_weighted_to_it(haired, tmp_path):
    """Its name holds "ring", and it is no finger."""
    body = haired.body
    edits = RigEdits(added_joints=(AddedJoint("spring_01", "head", (0, 0, 0.1)),))
    names = edits.rig(body).skeleton.names
    weights = body.proxy.skin_weights
    joints = np.where(body.proxy.vertices_in("hair")[:, None], names.index("spring_01"), weights.joints)
    edits = edits.with_skin_weights(body, SkinWeights(joints, weights.weights), names)
    rigged = _reopened(replace(haired, rig_edits=edits), tmp_path).recolor("shoes", "#802020")
    assert rigged.skeleton.roles[-1] is Role.OTHER
    moves = np.linalg.norm(rigged.posed(Pose.from_degrees(spring_01=(30, 0, 0))).means - rigged.posed().means, axis=1)
    layers = rigged.dressed.labels.layers
    assert np.median(moves[layers == SLOTS.index("hair")]) > 0.02
    assert moves[layers == SLOTS.index("skin")].max() < 1e-6


def _with_teeth(body):
    """A further part, numbered before all the others."""
    proxy = body.proxy
    teeth = body.skeleton.joint("head") + 0.01 * np.eye(3)
    template = np.vstack([teeth, proxy.template])
    faces = np.vstack([[0, 1, 2], proxy.faces + 3])
    parts = layout_of(template, faces, {"teeth": 3} | {part.name: part.vertex_count for part in proxy.parts})
    skin_weights = SkinWeights.concatenate([proxy.skin_weights[np.zeros(3, int)], proxy.skin_weights])
    return replace(body, proxy=ProxyMesh(template, np.vstack([teeth, proxy.vertices]), faces, parts, skin_weights))


def test_clothes_swap_with_a_body_that_has_a_further_part(model, avatar, tmp_path):
    other = model.generate(2)
    toothed = _reopened(other.with_body(_with_teeth(other.body)), tmp_path)
    for region in ("outfit", "arms"):
        assert np.allclose(avatar.redress(toothed, region).posed().means, avatar.redress(other, region).posed().means)
    assert toothed.redress(avatar, "outfit").outfit == other.redress(avatar, "outfit").outfit


def test_a_piece_is_refused_by_another_version_of_its_part(avatar):
    top = avatar.piece("top")
    parts = tuple(replace(part, version="other") if part.name == "cloth" else part for part in top.parts)
    with pytest.raises(ShellsplatError, match="does not fit"):
        avatar.wear(replace(top, parts=parts))


def test_nothing_changes_an_avatar(model, avatar):
    before = avatar.posed()
    for column in avatar.posed().columns().values():
        column[:] += 1
    assert all(np.array_equal(column, avatar.posed().columns()[name]) for name, column in before.columns().items())
    shared = [model.piece("shag").gaussians.albedo, avatar.body.proxy.vertices, avatar.skeleton.joints]
    for array in shared:
        with pytest.raises(ValueError, match="read-only"):
            array[:] = 0
