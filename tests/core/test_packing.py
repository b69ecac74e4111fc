import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from shellsplat.core.packing import pack, unpack


@given(st.lists(st.integers(-(2**15), 2**15 - 1), min_size=2).filter(lambda values: len(values) % 2 == 0))
def test_packing_is_lossless(values):
    rows = np.array(values, np.int16).reshape(2, -1)
    assert np.array_equal(unpack(pack(rows), np.int16, 2), rows)
