"""Gaussians follow the proxy mesh."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from poses import random_pose
from shellsplat import POSES, Pose
from shellsplat.avatar.deforming import Deformer, deform_reference
from shellsplat.avatar.placement import bind, place
from shellsplat.core.arrays import dot, normalized


def _rotations(gaussians):
    return Rotation.from_quat(gaussians.quats, scalar_first=True)


def _sample(table, step=40):
    return table[np.arange(0, len(table), step)]


@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_the_kernel_agrees_with_its_reference(avatar, seed):
    dressed = avatar.dressed
    pose = random_pose(seed)
    rest = _sample(dressed.gaussians)
    proxy = dressed.proxy
    wanted = deform_reference(rest, _sample(dressed.binding), proxy.faces, proxy.vertices, dressed.vertices(pose))
    posed = _sample(avatar.posed(pose))
    assert np.abs(posed.means - wanted.means).max() < 1e-4
    assert (_rotations(posed).inv() * _rotations(wanted)).magnitude().max() < 5e-3
    assert np.abs(posed.scales / wanted.scales - 1).max() < 0.015


@given(st.tuples(*[st.floats(-180, 180)] * 3))
def test_turning_the_pelvis_turns_every_gaussian_rigidly(avatar, angles):
    rest = _sample(avatar.posed(), 500)
    posed = _sample(avatar.posed(Pose.from_degrees(pelvis=angles)), 500)
    turn = Rotation.from_euler("xyz", angles, degrees=True)
    pelvis = avatar.skeleton.joint("pelvis")
    assert np.abs(turn.apply(rest.means - pelvis) + pelvis - posed.means).max() < 1e-4
    assert ((turn * _rotations(rest)).inv() * _rotations(posed)).magnitude().max() < 1e-3
    assert np.allclose(posed.scales, rest.scales, rtol=0.011)


def test_a_stretched_mesh_stretches_its_gaussians_along_the_surface(avatar):
    dressed = avatar.dressed
    stretched = dressed.deformer(2 * dressed.proxy.vertices)
    growth = np.sort(stretched.scales / dressed.gaussians.scales, axis=1)
    assert np.median(growth, axis=0) == pytest.approx([1, 2, 2], abs=0.1)


def test_raised_arms_stretch_no_skin_into_spikes(model):
    def longest_growth(avatar):
        skin = avatar.dressed.labels.layers == 0
        return (avatar.posed(POSES["cheering"]).scales - avatar.dressed.gaussians.scales)[skin].max()

    avatar = model.generate(5).without("dress").without("coat").wear(model.piece("halter_top"))
    sharp = avatar.with_body(model.body_model.shaped(avatar.body.shape))
    assert longest_growth(avatar) < 0.6 * longest_growth(sharp)


def test_gaussians_on_a_triangle_without_area_stay_near_it(avatar):
    dressed = avatar.dressed
    faces = dressed.proxy.faces
    first, second, _ = faces[dressed.binding.triangles[::1000]].T
    vertices = dressed.proxy.vertices.copy()
    vertices[second] = vertices[first]
    moved = Deformer(dressed.gaussians, dressed.binding, faces, vertices)(vertices + np.float32(1))
    assert all(np.isfinite(column).all() for column in moved.columns().values())
    assert np.abs(moved.means - 1 - dressed.gaussians.means).max() < 0.2


def test_placing_agrees_with_its_definition(model):
    """A frame's z is the mesh's normal. On the default body, hardly anything is stretched."""
    proxy = model.body({}).proxy
    proxy = replace(proxy, vertices=proxy.template)
    bound = _sample(model.piece("shag").gaussians)
    placed = place(bound, proxy)
    offsets = placed.means - proxy.at(proxy.vertices, bound.triangles, bound.barys)
    normals = normalized(proxy.at(proxy.normals, bound.triangles, bound.barys))
    frames = _rotations(placed) * _rotations(bound).inv()
    assert np.abs(frames.apply((0, 0, 1)) - normals).max() < 1e-4
    assert np.abs(frames.apply(bound.offsets.copy()) - offsets).max() < 1e-5
    assert np.median(frames.apply((1, 0, 0))[:, 2]) < -0.8
    assert np.median(np.abs(placed.scales / bound.scales - 1)) < 0.01


@settings(max_examples=5)
@given(st.floats(-1, 1), st.floats(0, 1))
def test_bind_inverts_place(model, avatar, weight, sex):
    proxy = model.body({"weight": weight, "sex": sex}).proxy
    bound = _sample(avatar.piece("top").gaussians)
    again = bind(place(bound, proxy), proxy, bound.triangles, bound.barys)
    assert np.abs(again.offsets - bound.offsets).max() < 1e-5
    assert np.abs(dot(again.quats, normalized(bound.quats))).min() > 0.9999
    assert np.allclose(again.scales, bound.scales, rtol=1e-3)
