from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

from people_files import QUARTERS, SQUARE, SQUARE_FACES, SQUARE_UVS
from shellsplat import ShellsplatError
from shellsplat.body.build.scattering import CELL_AREA
from shellsplat.body.mesh import face_normals
from shellsplat.body.skinning import SkinWeights
from shellsplat.core import rotations
from shellsplat.core.arrays import dot, normalized
from shellsplat.core.colors import to_srgb
from shellsplat.formats.textured_mesh import MeshMaterial, Texture, TexturedMesh, Wrap
from shellsplat.importing.mesh_sampling import sample_meshes
from shellsplat.importing.occlusion import fibonacci_sphere
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.renderers.cpu import rasterize

_SPACING = 0.02


def _square(depth=0.0, size=1.0, **material):
    """It faces -Y, and is centred on the Y axis."""
    vertices = size * (SQUARE[:, [0, 2, 1]] - (0.5, 0, 0.5)) + (0, depth, 0)
    return TexturedMesh("square", vertices, SQUARE_FACES.astype(int), MeshMaterial(**material), SQUARE_UVS)


def _ball(radius=0.4, count=800):
    points = fibonacci_sphere(count)
    faces = ConvexHull(points).simplices
    is_inverted = dot(face_normals(points, faces), points[faces[:, 0]]) < 0
    return TexturedMesh("ball", radius * points, np.where(is_inverted[:, None], faces[:, ::-1], faces))


def _sampled(*meshes, spacing=_SPACING, lit=False):
    return sample_meshes(meshes, spacing, lit)


def _picture(gaussians, eye=(0, -1, 0), width=1.0):
    """200 pixels across `width` metres."""
    camera = Camera.look_at(40 * normalized(np.array(eye, float)), (0, 0, 0), (200, 200), np.degrees(width / 40))
    return rasterize(gaussians, camera).rgba


@given(st.tuples(*[st.integers(-4, 4)] * 3).filter(any), st.sampled_from([800, 9000]))
def test_one_layer_closes_the_surface_whatever_the_size_of_its_triangles(eye, count):
    gaussians = _sampled(_ball(count=count), spacing=0.03).gaussians
    assert _picture(gaussians[gaussians.means @ eye > 0], eye, width=0.45)[..., 3].min() > 0.94
    assert len(gaussians) == pytest.approx(4 * np.pi * 0.4**2 / (CELL_AREA * 0.03**2), rel=0.3)


def test_gaussians_are_flat_and_opaque_and_keep_the_outline():
    gaussians = _sampled(_ball()).gaussians
    assert dot(rotations.to_matrices(gaussians.quats)[..., 2], normalized(gaussians.means)).min() > 0.99
    assert (gaussians.scales[:, 2] < 0.2 * gaussians.scales[:, :2].min(axis=1)).all()
    assert (gaussians.opacities == 1).all()
    assert abs(np.sqrt(_picture(gaussians)[..., 3].sum() / np.pi) / 200 - 0.4) < 0.2 * _SPACING


def test_a_hem_ends_where_the_mesh_does():
    alpha = _picture(_sampled(_square(size=0.5)).gaussians)[..., 3]
    assert alpha[54:146, 54:146].min() > 0.9
    alpha[48:152, 48:152] = 0  # half a spacing beyond it
    assert alpha.max() < 0.25


@pytest.mark.parametrize("cutoff", [None, 0.5])
def test_a_texture_is_the_right_way_up_and_cuts_out(cutoff):
    texture = Texture(QUARTERS, is_blocky=True)
    rgba = _picture(_sampled(_square(texture=texture, is_opaque=False, cutoff=cutoff)).gaussians)
    assert np.allclose(rgba[[50, 50, 150], [50, 150, 50]], QUARTERS.reshape(4, 4)[:3] / 255, atol=0.03)
    assert rgba[108:, 108:, 3].max() < 0.02


@pytest.mark.parametrize(("wrap", "colors"), [(Wrap.REPEAT, [0, 1]), (Wrap.CLAMP, [1, 1]), (Wrap.MIRROR, [1, 0])])
def test_a_texture_wraps(wrap, colors):
    mesh = replace(_square(texture=Texture(QUARTERS, (wrap, wrap), True)), uvs=SQUARE_UVS + np.array([1, 0]))
    assert _picture(_sampled(mesh).gaussians)[50, [50, 150], :3].argmax(axis=1).tolist() == colors


def test_a_fine_pattern_does_not_alias():
    checks = np.repeat(np.uint8(np.indices((512, 512)).sum(axis=0) % 2 * 255)[..., None], 4, axis=2)
    assert np.abs(_sampled(_square(texture=Texture(checks))).gaussians.colors - 0.5).max() < 0.02


def test_colours_multiply_in_linear_light_and_a_veil_keeps_its_alpha():
    mesh = replace(_square(color=(0.5, 1, 1, 0.4), is_opaque=False), colors=np.tile([0.5, 0.2, 1, 1], (4, 1)))
    rgba = _picture(_sampled(mesh).gaussians)[20:180, 20:180].mean(axis=(0, 1))
    assert np.allclose(rgba, [*to_srgb(np.array([0.25, 0.2, 1])), 0.4], atol=0.04)


def test_the_spacing_may_vary_across_a_triangle():
    gaussians = _sampled(_square(), spacing=lambda points: np.where(points[:, 2] > 0, 0.005, 0.015)).gaussians
    heights = gaussians.means[:, 2]
    assert (heights > 0.25).sum() / (heights < -0.25).sum() == pytest.approx(9, rel=0.15)
    assert _picture(gaussians, width=0.9)[..., 3].min() > 0.9


def test_what_is_enclosed_is_dropped_unless_its_cover_is_sheer():
    assert set(_sampled(_ball(0.395), _ball(0.25), _ball()).mesh_numbers) == {2}
    veil = replace(_ball(), material=MeshMaterial(color=(1, 1, 1, 0.3), is_opaque=False))
    assert set(_sampled(_ball(0.3), veil).mesh_numbers) == {0, 1}


def test_what_stands_in_a_closed_room_is_kept():
    assert set(_sampled(_ball(0.06), _ball()).mesh_numbers) == {0, 1}


def test_a_layer_does_not_show_through_a_patch_just_over_it():
    layers = (_square(color=(1, 0, 0, 1)), _square(-0.002, 0.5, color=(0, 0, 1, 1)))
    rgba = _picture(_sampled(*layers).gaussians, eye=(0.5, -1, 0.3))
    assert rgba[70:130, 70:130, 0].max() < 0.05
    assert rgba[30:170, 30:170, 3].min() > 0.9


def test_a_mesh_that_is_inside_out_faces_outwards():
    ball = _ball(0.15)
    gaussians, _, numbers = _sampled(replace(ball, faces=ball.faces[:, ::-1]), _square(0.9))
    outwards = dot(rotations.to_matrices(gaussians.quats)[..., 2], normalized(gaussians.means))
    assert outwards[numbers == 0].min() > 0.95


def test_daylight_falls_from_above_on_what_holds_no_light():
    gaussians = _sampled(_ball(), lit=True).gaussians
    albedo, occlusion = (gaussians.attributes[name] for name in ("albedo", "occlusion"))
    assert np.allclose(gaussians.colors, albedo * occlusion[:, None])
    assert occlusion[gaussians.means[:, 2] > 0.3].min() > occlusion[gaussians.means[:, 2] < -0.3].max() + 0.1
    assert (_sampled(replace(_ball(), holds_light=True), lit=True).gaussians.attributes["occlusion"] == 1).all()


def test_weights_are_interpolated():
    joints = np.uint8([[3, 0, 0, 0], [7, 0, 0, 0], [7, 0, 0, 0], [3, 0, 0, 0]])
    mesh = replace(_square(), skin_weights=SkinWeights(joints, np.float32(joints > 0)))
    gaussians, weights, _ = _sampled(mesh)
    assert np.allclose(weights.share([7]), gaussians.means[:, 0] + 0.5, atol=_SPACING / 2)
    assert np.allclose(weights.share([3, 7]), 1)
    assert (np.diff(weights.weights) <= 0).all()


def test_units_and_distance_from_the_origin_change_nothing():
    ball = _ball()
    near = _sampled(ball).gaussians
    far = _sampled(replace(ball, vertices=1024 * ball.vertices + 1e6), spacing=1024 * _SPACING).gaussians
    assert len(far) == pytest.approx(len(near), rel=0.01)
    assert np.allclose(far.scales.mean(axis=0) / 1024, near.scales.mean(axis=0), rtol=0.01)


@pytest.mark.parametrize(("spacing", "cause"), [(1e-5, "10,000,000"), (0, "more than zero"), (1e3, "too small")])
def test_a_hopeless_spacing_is_refused(spacing, cause):
    with pytest.raises(ShellsplatError, match=cause):
        _sampled(_square(), spacing=spacing)


def test_gaussians_lie_in_the_facets_of_a_coarse_mesh():
    ball = _ball(count=20)
    axes = rotations.to_matrices(_sampled(ball).gaussians.quats)[..., 2]
    assert np.median((axes @ normalized(face_normals(ball.vertices, ball.faces)).T).max(axis=1)) > 0.9999
