from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import scanlike
import shellsplat
from scanlike import added_colors
from shellsplat import Camera, Gaussians
from shellsplat.avatar.capturing import captured
from shellsplat.body.skeleton import Transforms
from shellsplat.body.skinning import SkinWeights, joint_table
from shellsplat.core import harmonics, rotations
from shellsplat.core.arrays import dot, nearest_points, normalized
from shellsplat.core.colors import premultiplied
from shellsplat.rendering import passes, reference
from shellsplat.rendering.instances import Instances, SkinnedGaussians
from shellsplat.rendering.lighting import Lighting
from shellsplat.rendering.measures import psnr
from shellsplat.rendering.renderers import cpu, torch_looks, torch_skinning
from shellsplat.rendering.scene import transformed
from shellsplat.rendering.view_colors import seen_by

_SEEDS = st.integers(0, 10**6)
_DEGREES = st.integers(1, 3)
_ROUNDING = 0.02  # the most that a byte for each coefficient changes a colour by
_EYE = np.array([0.5, -2, 0.3])


def _camera(orthographic=False):
    camera = Camera.look_at(_EYE, (0, 0, 0), (40, 32), 50)
    return replace(camera, orthographic=True, focal=(16, 16)) if orthographic else camera


def _sights(means, orthographic):
    return np.tile(-_EYE, (len(means), 1)) if orthographic else means - _EYE


def _colored(cloud, added):
    return replace(cloud, colors=(cloud.colors + added).clip(0), attributes=harmonics.without_bands(cloud.attributes))


def _difference(first, second):
    return np.abs(premultiplied(first.rgba) - premultiplied(second.rgba)).max()


@given(_SEEDS, st.integers(0, 3), st.integers(0, 40))
def test_coefficients_come_back_from_the_own_frame(seed, degree, count):
    cloud, coefficients = scanlike.cloud(seed, count, degree)
    assert harmonics.degree(cloud.attributes) == degree
    assert np.allclose(harmonics.world_coefficients(cloud.attributes, cloud.quats), coefficients, atol=0.015)


def test_huge_and_damaged_coefficients_are_limited_and_other_counts_refused():
    stored = harmonics.packed(np.tile(np.array([1e9, -1e9, np.nan], np.float32), (1, 3, 1)))
    assert np.allclose(harmonics.unpacked(stored)[0], (3.94, -3.94, 0), atol=0.01)
    with pytest.raises(ValueError, match="5 harmonics"):
        harmonics.own_frame_attributes(np.zeros((1, 5, 3)), np.eye(1, 4))


@given(_SEEDS, _DEGREES, st.integers(1, 60), st.booleans())
def test_rasterisers_show_the_colours_of_the_worlds_coefficients(seed, degree, count, orthographic):
    cloud, coefficients = scanlike.cloud(seed, count, degree)
    camera = _camera(orthographic)
    plain = _colored(cloud, added_colors(coefficients, _sights(cloud.means, orthographic)))
    assert np.abs(seen_by(cloud, camera).colors - plain.colors).max() < _ROUNDING
    wanted = reference.rasterize(plain, camera)
    assert _difference(reference.rasterize(cloud, camera), wanted) < _ROUNDING
    assert _difference(cpu.rasterize(cloud, camera), wanted) < _ROUNDING


@given(_SEEDS, _DEGREES, st.booleans())
def test_harmonics_turn_with_each_skinned_copy_on_the_cpu_and_in_torch(seed, degree, orthographic):
    cloud, coefficients = scanlike.cloud(seed, 21, degree)
    bare = replace(scanlike.cloud(seed + 1, 5)[0], attributes={})
    turns = normalized(np.random.default_rng(seed).normal(size=(3, 1, 4))).astype(np.float32)
    tables = joint_table(Transforms(turns, np.zeros((3, 1, 3))))
    skinned = SkinnedGaussians(cloud, SkinWeights.strongest(np.tile([1.0, 0, 0, 0], (21, 1))))
    tables = np.repeat(tables, 4, axis=1)
    scene = [Instances(SkinnedGaussians(bare)), Instances(skinned, tables, np.ones(3, np.float32))]
    copies = [bare]
    for turn in turns:
        moved = cloud.moved(rotations.rotate(turn, cloud.means), rotations.multiply(turn, cloud.quats))
        sights = rotations.rotate(rotations.inverse(turn), _sights(moved.means, orthographic))
        copies.append(_colored(moved, added_colors(coefficients, sights)))
    wanted = Gaussians.concatenate(copies)
    camera = _camera(orthographic)
    assert _difference(cpu.draw(scene, camera), reference.rasterize(wanted, camera)) < _ROUNDING
    sources = [(bare, 1), (cloud, 3)]
    colors = torch_looks.seen_by(torch_skinning.posed(scene, "cpu"), sources, camera)[-1]
    assert np.abs(colors.numpy() - wanted.colors).max() < _ROUNDING
    assert np.array_equal(torch_looks.uncompensated(sources, colors.device), wanted.attributes["uncompensated"])


@given(_SEEDS, st.sampled_from([1, -1]), st.sampled_from([(2, 2, 2), (1, 2, 0.5)]))
def test_harmonics_and_normals_follow_turns_mirrors_and_stretches(seed, handedness, stretch):
    cloud, coefficients = scanlike.cloud(seed, 30)
    random = np.random.default_rng(seed)
    normals, sights = normalized(random.normal(size=(2, 30, 3))).astype(np.float32)
    turn = rotations.to_matrices(normalized(random.normal(size=4))) * (1, handedness, 1)
    matrix = np.eye(4)
    matrix[:3, :3] = turn * stretch
    moved = transformed(replace(cloud, attributes={**cloud.attributes, "normal": normals}), matrix)
    found = added_colors(harmonics.world_coefficients(moved.attributes, moved.quats), sights @ turn.T)
    assert np.abs(found - added_colors(coefficients, sights)).max() < 1.5 * _ROUNDING
    assert np.abs(dot(moved.attributes["normal"], np.cross(normals, sights) @ matrix[:3, :3].T)).max() < 1e-4
    assert dot(moved.attributes["normal"], normals @ turn.T).min() > 0


@given(_SEEDS)
def test_each_gaussian_has_its_own_rule_of_antialiasing(seed):
    cloud = scanlike.cloud(seed, 20, degree=0)[0]
    cloud = replace(cloud, scales=cloud.scales / 4)
    bare = replace(cloud, attributes={})
    flagged = replace(cloud, attributes={"uncompensated": np.ones(20, np.uint8)})
    assert _difference(cpu.rasterize(flagged, _camera()), cpu.rasterize(bare, _camera(), antialiased=False)) == 0
    assert _difference(cpu.rasterize(flagged, _camera()), cpu.rasterize(bare, _camera())) > 0.1
    assert _difference(cpu.rasterize(cloud, _camera()), reference.rasterize(cloud, _camera())) < 0.01


def test_lit_passes_take_the_seen_colours_and_the_given_normals():
    cloud = scanlike.cloud(1, 60)[0]
    cloud = replace(cloud, attributes={**cloud.attributes, "normal": np.tile(np.float32([0, 0.6, 0.8]), (60, 1))})
    sky = passes.RenderSettings(_camera(), Lighting(np.ones(3), np.zeros((0, 3)), np.zeros((0, 3))), "cpu")
    lit = passes.color_pass(cloud, sky)
    lit.rgba.clip(0, 1, out=lit.rgba)
    assert _difference(lit, cpu.rasterize(cloud, _camera())) < 0.01
    assert np.allclose(passes.normal_pass(cloud, sky)[lit.rgba[..., 3] > 0.1], (0, 0.6, 0.8), atol=1e-3)


def test_points_that_are_joined_from_a_scan_keep_their_look(haired):
    dressed = haired.dressed
    joined = scanlike.cloud(3, 20)[0]
    normals = rotations.to_matrices(joined.quats)[..., 0]
    joined = replace(joined, attributes={**joined.attributes, "normal": normals})
    edited = Gaussians.concatenate([replace(dressed.gaussians, attributes={}), joined])
    labels = (np.append(column, np.full(20, -1)) for column in (dressed.labels.pieces, dressed.labels.rows))
    drawn = captured(haired, edited, *labels).dressed.gaussians
    found = drawn[nearest_points(drawn.means, joined.means)]
    assert np.allclose(found.attributes["normal"], normals, atol=0.01)
    for name in (*harmonics.BANDS, "uncompensated"):
        assert np.array_equal(found.attributes[name], joined.attributes[name])


def test_a_posed_and_saved_avatar_shows_its_harmonics(haired, walk, tmp_path):
    scanned = scanlike.with_scanned(haired, "top", "bottom")
    scanned.save(tmp_path / "a.npz")
    camera = Camera.look_at((1, -3, 1.5), (0, 0, 1), (96, 96), 40)
    posed = scanned.posed(walk[3])
    found = shellsplat.render(shellsplat.load_avatar(tmp_path / "a.npz"), walk[3], camera=camera, device="cpu")
    assert psnr(found, cpu.rasterize(seen_by(posed, camera), camera).rgba) > 50
    assert psnr(found, cpu.rasterize(_colored(posed, 0), camera).rgba) < 35
