from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.core import rotations
from shellsplat.wardrobe.codec import pack_codes, unpack_codes
from shellsplat.wardrobe.encoder import default_codec
from shellsplat.wardrobe.quantising import ERROR_COST, cheapest_codes, quantise

randoms = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def _covariances(gaussians):
    axes = rotations.to_matrices(gaussians.quats) * gaussians.scales[:, None]
    return axes @ axes.mT


@given(randoms, st.integers(1, 300), st.sampled_from([1, 100, 2**14]))
def test_packing_loses_nothing(random, count, largest):
    codes = random.integers(1 - largest, largest, (4, count)).astype(np.int16)
    assert np.array_equal(unpack_codes(pack_codes(codes, random.uniform(size=4) > 0.5), 4), codes)


@given(randoms)
def test_channels_give_back_the_same_gaussians(model, random):
    codec = default_codec()
    anchors = model.wardrobe.anchors
    count = 200
    numbers = random.integers(0, len(anchors.heights) * len(anchors.triangles), count)
    tilts = rotations.from_rotvecs(random.uniform(-1, 1, (count, 3)) * (1, 1, 0))
    twists = rotations.from_rotvecs(random.uniform(-3, 3, (count, 1)) * (0, 0, 1))
    widths = random.uniform(3e-4, 8e-3, (count, 2))
    columns = {
        "offsets": random.normal(0, 0.03, (count, 3)),
        "quats": rotations.multiply(tilts, twists),
        "scales": np.column_stack([widths, codec.thickness * widths.min(axis=1)]),
        "opacities": random.uniform(size=count),
        "albedo": random.uniform(size=(count, 3)),
        "occlusion": random.uniform(size=count),
    }
    before = BoundGaussians.from_columns(anchors.binding(numbers) | columns)
    geometry = codec.geometry(codec.geometry_channels(before, anchors), numbers, anchors)
    after = BoundGaussians.from_columns(geometry | {"albedo": codec.albedo(codec.albedo_channels(before.albedo))})
    assert np.allclose(_covariances(after), _covariances(before), atol=1e-9)
    for name in before.columns().keys() - {"quats", "scales"}:
        assert np.allclose(after.columns()[name], before.columns()[name], atol=1e-6), name


@given(randoms, st.booleans())
def test_the_trellis_finds_the_cheapest_of_all_paths(random, predicted):
    targets = random.normal(0, 2, 5).astype(np.float32)
    error_costs = random.uniform(0.5, 8, 5).astype(np.float32)
    bits = random.uniform(0, 8, 9)

    def costs(paths):
        residuals = np.diff(paths, prepend=0) if predicted else paths
        return (bits[residuals.clip(-4, 4) + 4] + error_costs * (targets - paths) ** 2).sum(axis=-1)

    every_path = np.floor(targets).astype(int) + np.array(list(product((-1, 0, 1, 2), repeat=5)))
    assert costs(cheapest_codes(targets, error_costs, bits, int(predicted))) == pytest.approx(costs(every_path).min())


@given(randoms, st.booleans())
def test_passes_save_more_bits_than_their_error_is_worth(random, smooth):
    noise = random.laplace(0, 0.5, 5000)
    targets = noise.cumsum() if smooth else noise

    def cost(passes):
        codes, predicted = quantise(targets, np.ones(len(targets)), passes)
        assert predicted == smooth
        assert np.abs(codes - targets).max() <= (2 if passes else 0.501)
        shares = np.unique(np.diff(codes) if predicted else codes, return_counts=True)[1] / len(codes)
        return -shares @ np.log2(shares) + ERROR_COST * np.mean((codes - targets) ** 2)

    assert cost(24) < cost(1) < cost(0)
