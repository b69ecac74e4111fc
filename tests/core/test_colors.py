import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from shellsplat.core import colors

pictures = st.integers(0, 10**6).map(
    lambda seed: np.random.default_rng(seed).uniform(-0.1, 1.1, (5, 7, 4)).clip(0, 1).astype(np.float32)
)


@given(pictures)
def test_premultiplying_matches_the_formula(rgba):
    behind = np.array([0.1, 0.2, 0.3, 0.5])
    linear = np.dstack([colors.to_linear(rgba[..., :3]), rgba[..., 3]])
    wanted = colors.premultiplied(linear) + (1 - rgba[..., 3:]) * behind
    assert np.allclose(colors.to_linear_premultiplied(rgba, behind), wanted, atol=1e-5)


@given(pictures)
def test_flattening_matches_the_formula(rgba):
    wanted = 255 * (rgba[..., :3] * rgba[..., 3:] + colors.BACKDROP * (1 - rgba[..., 3:]))
    assert np.abs(colors.flattened(rgba) - wanted).max() < 0.501
