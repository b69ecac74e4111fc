import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shellsplat
from shellsplat import Camera, Gaussians, ShellsplatError
from shellsplat.core import rotations
from shellsplat.core.arrays import normalized
from shellsplat.core.colors import premultiplied
from shellsplat.rendering import reference
from shellsplat.rendering.devices import choose, compute_device
from shellsplat.rendering.framing import frame_figure
from shellsplat.rendering.lighting import facing_normals
from shellsplat.rendering.measures import psnr
from shellsplat.rendering.renderers import binning, cpu
from shellsplat.rendering.scene import transformed


def _cloud(seed, count):
    random = np.random.default_rng(seed)
    columns = (
        random.normal(0, 0.8, (count, 3)),
        normalized(random.normal(size=(count, 4))),
        np.exp(random.uniform(-6, -1, (count, 3))),
        random.uniform(size=count),
        random.uniform(size=(count, 3)),
    )
    return Gaussians(*(column.astype(np.float32) for column in columns))


@given(st.integers(0, 10**6), st.integers(0, 300), st.integers(1, 90), st.integers(1, 90), st.booleans(), st.booleans())
def test_the_cpu_rasteriser_matches_the_reference(seed, count, width, height, orthographic, antialiased):
    cloud, camera = _cloud(seed, count), Camera.look_at((0.5, -2, 0.3), (0, 0, 0), (width, height), 50)
    camera = replace(camera, orthographic=orthographic, near=0.5, far=3, center=(0.4 * width, 0.6 * height))
    fast, slow = (module.rasterize(cloud, camera, antialiased) for module in (cpu, reference))
    assert np.abs(premultiplied(fast.rgba) - premultiplied(slow.rgba)).max() < 0.01
    assert np.abs(fast.depth - slow.depth)[slow.rgba[..., 3] > 0.5].max(initial=0) < 0.02


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_posed_avatar_matches_the_reference_to_45_db(avatar, walk, device):
    if device == "cuda" and choose().name != "cuda":
        pytest.skip(f"no GPU: {choose().reason}")
    (camera,) = frame_figure(avatar.skeleton, [walk[5]], (256, 256), 30)
    avatar = shellsplat.simplify(avatar, 40_000)  # the reference takes a tenth of a millisecond for each
    wanted = reference.rasterize(avatar.posed(walk[5]), camera).rgba
    assert psnr(shellsplat.render(avatar, walk[5], camera=camera, device=device), wanted) > 45


def test_non_finite_gaussians_are_left_out():
    cloud, camera = _cloud(1, 64), Camera.look_at((0, -3, 0), (0, 0, 0), (48, 48))
    wanted = cpu.rasterize(cloud[np.arange(4, 64)], camera).rgba
    cloud.means[0], cloud.scales[1], cloud.opacities[2], cloud.quats[3] = np.inf, np.nan, np.nan, np.nan
    assert np.allclose(cpu.rasterize(cloud, camera).rgba, wanted, atol=1e-6)


def test_the_default_picture_frames_the_figure_whatever_it_wears(model, avatar):
    picture = shellsplat.render(avatar, size=(200, 150))
    assert picture.shape == (150, 200, 4)
    assert picture[[0, -1], :, 3].max() == picture[:, [0, -1], 3].max() == 0
    shod = shellsplat.render(avatar.wear(model.piece("over_knee_boots")), size=(200, 150))
    assert np.allclose(shod[:60], picture[:60], atol=0.02)


def test_the_default_picture_holds_tall_hair_high_above_the_floor(model, avatar):
    wearer = avatar.wear(model.piece("braided_bun"))
    climbing = shellsplat.Pose(root_motion=np.array([0, -0.15, 1.5]))
    (camera,) = frame_figure(wearer.skeleton, [climbing], (100, 100))
    assert camera.project(wearer.posed(climbing).means)[:, 1].min() > 0


def test_the_default_picture_holds_kicks_raised_hands_and_seated_figures(avatar):
    random = np.random.default_rng(0)
    kick = shellsplat.load_motion("kick")
    poses = [*shellsplat.POSES.values(), *(kick[frame] for frame in range(0, len(kick), len(kick) // 8))]
    for _ in range(8):
        joints = [f"{side}_{joint}" for side in ("left", "right") for joint in ("hip", "knee", "shoulder", "elbow")]
        poses.append(shellsplat.Pose.from_degrees(**{joint: random.uniform(-100, 100, 3) for joint in joints}))
    for pose in poses:
        means = avatar.dressed.posed(pose).means[::10]
        for view, size in itertools.product(range(0, 360, 45), [(100, 100), (50, 150), (200, 100)]):
            (camera,) = frame_figure(avatar.skeleton, [pose], size, view)
            places = camera.project(means)[:, :2] / size
            assert 0 < places.min() < places.max() < 1


@given(st.lists(st.floats(-2, 2), min_size=12, max_size=12))
def test_any_matrix_carries_covariances_along(values):
    def covariances(cloud):
        spans = rotations.to_matrices(cloud.quats) * cloud.scales[:, None]
        return spans @ spans.mT

    cloud, matrix = _cloud(2, 20), np.vstack([np.reshape(values, (3, 4)) + np.eye(3, 4), [0, 0, 0, 1]])
    assert np.allclose(
        covariances(transformed(cloud, matrix)), matrix[:3, :3] @ covariances(cloud) @ matrix[:3, :3].T, atol=1e-4
    )


@given(st.integers(0, 10**6), st.sampled_from([1, 2, 600, 601, 3000]), st.sampled_from([0, 1e-6, 1, 30]))
def test_the_radix_sort_matches_a_stable_sort(seed, count, spread):
    depths = np.exp(np.random.default_rng(seed).uniform(-spread, spread, count)).astype(np.float32)
    keys = depths.view(np.uint32).astype(np.int64) << 32 | np.arange(count)
    ordered = binning.front_to_back(keys, np.empty_like(keys), np.empty(1 << binning.MAX_DIGIT_BITS, np.uint32))
    assert np.array_equal(ordered & 0xFFFFFFFF, np.argsort(depths, kind="stable"))


@given(st.integers(0, 10**6))
def test_normals_are_the_thinnest_axes_and_face_the_camera(seed):
    cloud, eye = _cloud(seed, 50), np.array([1, -4, 2])
    thinnest = rotations.to_matrices(cloud.quats)[np.arange(50), :, cloud.scales.argmin(axis=1)]
    wanted = thinnest * np.sign(np.sum(thinnest * (eye - cloud.means), axis=1, keepdims=True))
    assert np.allclose(facing_normals(cloud, Camera.look_at(eye, (0, 0, 0), (8, 8))), wanted, atol=1e-5)


def test_the_compute_device_is_always_one_of_torchs():
    assert compute_device("cpu") == "cpu"
    assert compute_device() == ("cuda" if choose().name == "cuda" else "cpu")
    with pytest.raises(ShellsplatError, match="choose from auto, cpu, cuda"):
        compute_device("tpu")


def test_impossible_requests_are_refused(avatar):
    for options, cause in (({"size": (0, 5)}, "pixels"), ({"size": (10**5, 5)}, "8192"), ({"device": "tpu"}, "tpu")):
        with pytest.raises(ShellsplatError, match=cause):
            shellsplat.render(avatar, **options)
