import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from shellsplat.body import mesh
from shellsplat.body.build.proxy_parts import build_body
from shellsplat.body.build.scattering import CELL_AREA, even_points
from shellsplat.body.build.smoothing import smoothed
from shellsplat.importing import anny

FACES = np.array([[0, 1, 2], [0, 2, 3]])


def test_the_default_body_is_rebuilt_from_its_source(model):
    built, face_uvs = build_body(anny.derive())
    shipped = model.body_model
    assert np.array_equal(built.default.proxy.faces, shipped.default.proxy.faces)
    assert np.allclose(built.default.proxy.template, shipped.default.proxy.template, atol=1e-6)
    assert np.allclose(built.default.proxy.skin_weights.weights, shipped.default.proxy.skin_weights.weights, atol=1e-5)
    assert np.allclose(built.directions, shipped.directions, atol=2e-5)
    assert np.allclose(face_uvs, model.wardrobe.anchors.face_uvs, atol=2e-5)


@settings(max_examples=5)
@given(st.floats(0.3, 3), st.integers(200, 600))
def test_even_points_keep_their_distance(width, count):
    corners = np.array([[0, 0, 0], [width, 0, 0], [width, 1, 0], [0, 1, 0]])[FACES]
    triangles, barys = even_points(corners, np.full(2, count / 2))
    points = mesh.interpolate(corners[triangles], barys)
    distances = KDTree(points).query(points, 2)[0][:, 1]
    assert abs(len(points) / count - 1) < 0.05
    assert distances.min() > 0.5 * np.sqrt(width / count / CELL_AREA)


def test_smoothing_takes_weighted_means_of_neighbours():
    assert np.allclose(smoothed(np.array([[0.0], [12], [0], [0]]), FACES, 1, inertia=1)[:, 0], [3, 4, 3, 0])
