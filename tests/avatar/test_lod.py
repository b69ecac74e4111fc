from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import scanlike
import shellsplat
from shellsplat.avatar import lod
from shellsplat.avatar.clustering import groups_reference, nested_groups
from shellsplat.avatar.moments import group_moments, group_moments_reference
from shellsplat.body.skinning import SkinWeights
from shellsplat.core import harmonics, rotations
from shellsplat.core.arrays import normalized
from shellsplat.core.colors import premultiplied
from shellsplat.rendering.measures import decibels, psnr, squared_error
from shellsplat.rendering.renderers import cpu

_SEEDS = st.integers(0, 10_000)


def _cloud(random, count):
    columns = (
        random.uniform(-0.5, 0.5, (count, 3)),
        normalized(random.normal(size=(count, 4))),
        random.uniform(0.001, 0.02, (count, 3)),
        random.uniform(0.2, 1, count),
        random.uniform(0, 1, (count, 3)),
    )
    return shellsplat.Gaussians(*(column.astype(np.float32) for column in columns))


@pytest.mark.parametrize(
    ("count", "height", "least", "drift"),
    [(50_000, 480, 36, 0.015), (12_000, 240, 32, 0.015), (3_000, 120, 30, 0.015), (380, 48, 24, 0.025)],
)
def test_merging_keeps_coverage_and_colour(avatar, walk, count, height, least, drift):
    simple = shellsplat.simplify(avatar, count)
    assert len(simple.posed()) == count
    for pose in (walk[3], shellsplat.POSES["cheering"]):
        full, merged = (shellsplat.render(each, pose, (height, height), view=30) for each in (avatar, simple))
        assert psnr(full, merged) > least
        assert merged[..., 3].sum() == pytest.approx(full[..., 3].sum(), rel=0.04)
        colors = [np.average(image[..., :3].reshape(-1, 3), 0, image[..., 3].ravel()) for image in (full, merged)]
        assert np.abs(colors[0] - colors[1]).max() < drift


@given(_SEEDS, st.integers(3, 200), st.integers(3, 25))
def test_clustering_matches_its_reference(seed, size, count):
    random = np.random.default_rng(seed)
    cloud = _cloud(random, size)
    normals = rotations.to_matrices(cloud.quats)[..., 2]
    arguments = cloud.means, cloud.colors, normals, 1e-5 * cloud.opacities, random.integers(3, size=size)
    order, (bounds,) = nested_groups(*arguments, [count])
    groups = np.split(order, bounds[1:-1])
    assert set(map(frozenset, groups)) == set(map(frozenset, groups_reference(*arguments, count)))


@given(_SEEDS, st.integers(1, 60))
def test_moments_match_their_reference(seed, count):
    random = np.random.default_rng(seed)
    cloud = _cloud(random, 100)
    (level,) = lod.merge(cloud, np.zeros(100), [count])
    members = cloud[level.order]
    moments, nearest = group_moments(members, level.shares, level.bounds)
    means, covariances, normals = group_moments_reference(members, level.shares, level.bounds)
    spans = rotations.to_matrices(moments.quats) * moments.deviations[:, None]
    assert np.allclose(moments.means, means, atol=1e-5)
    assert np.allclose(spans @ spans.mT, covariances, atol=2e-5)
    assert np.allclose(moments.normals, normals, atol=1e-5)
    distances = np.linalg.norm(members.means - np.repeat(means, np.diff(level.bounds), axis=0), axis=1)
    assert np.allclose(distances[nearest], np.minimum.reduceat(distances, level.bounds[:-1]), atol=1e-5)


@given(_SEEDS, st.integers(1, 60), st.integers(1, 3))
def test_merged_harmonics_are_weighted_means_in_the_world(seed, count, degree):
    cloud, coefficients = scanlike.cloud(seed, 100, degree)
    (level,) = lod.merge(cloud, np.zeros(100), [count])
    wanted = np.add.reduceat(level.shares[:, None, None] * coefficients[level.order], level.bounds[:-1])
    assert np.allclose(
        harmonics.world_coefficients(level.gaussians.attributes, level.gaussians.quats), wanted, atol=0.02
    )


def test_a_merged_gaussian_faces_the_way_of_its_members_normals():
    cloud = _cloud(np.random.default_rng(0), 100)
    for up in np.float32([[0, 0, 1], [0, 0, -1]]):
        sheet = replace(cloud, means=cloud.means * np.float32([1, 1, 0]), attributes={"normal": np.tile(up, (100, 1))})
        (level,) = lod.merge(sheet, np.zeros(100), [4])
        assert (rotations.to_matrices(level.gaussians.quats)[..., 2] @ up).min() > 0.99


def test_a_merged_scan_keeps_its_outline_and_colour(shared):
    import gsply

    file = gsply.plyread(shared / "people" / "scans" / "biker_plain.ply")
    metres = np.float32(1.78 / 3.18)
    shape = (file.means * metres, normalized(file.quats), np.exp(file.scales) * metres)
    look = (1 / (1 + np.exp(-file.opacities)), (0.5 + 0.28209479 * file.sh0).clip(0, 1))
    scan = shellsplat.Gaussians(*shape, *look, {"uncompensated": np.ones(len(file.means), np.uint8)})
    (level,) = lod.merge(scan, np.zeros(len(scan)), [3000])
    center = np.median(scan.means, axis=0)
    large, small = (
        shellsplat.Camera.look_at(center + np.array([4, 0, 0]), center, (side, side)) for side in (960, 120)
    )
    wanted = premultiplied(cpu.rasterize(scan, large).rgba).reshape(120, 8, 120, 8, 4).mean(axis=(1, 3))
    found = premultiplied(cpu.rasterize(level.gaussians, small).rgba)
    assert decibels(squared_error(found, wanted)) > 21
    assert np.allclose(found.sum(axis=(0, 1)), wanted.sum(axis=(0, 1)), rtol=0.1)


@given(_SEEDS, st.integers(1, 60))
def test_merged_colours_and_skin_weights_are_weighted_means(seed, count):
    random = np.random.default_rng(seed)
    cloud = _cloud(random, 100)
    (level,) = lod.merge(cloud, np.zeros(100), [count])
    mixing = np.zeros((count, 100))
    mixing[level.owners[level.order], level.order] = level.shares
    assert np.allclose(level.gaussians.colors, mixing @ cloud.colors, atol=1e-5)

    skin_weights = SkinWeights.strongest(random.uniform(size=(100, 7)))
    dense = np.zeros((100, 7))
    np.put_along_axis(dense, skin_weights.joints, skin_weights.weights, axis=1)
    merged = level.skin_weights(skin_weights)
    expected = SkinWeights.strongest(mixing @ dense)
    assert np.array_equal(merged.joints, expected.joints)
    assert np.allclose(merged.weights, expected.weights, atol=1e-5)
