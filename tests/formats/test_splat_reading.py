import gzip
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.recfunctions import repack_fields
from plyfile import PlyData, PlyElement

from shellsplat import ShellsplatError
from shellsplat.core import harmonics, rotations
from shellsplat.core.arrays import nearest_points, normalized
from shellsplat.core.gaussians import Gaussians
from shellsplat.formats import splat_reading
from shellsplat.formats.export import write_splats
from shellsplat.importing.sources import Source, read_source


def _cloud(degree=0, count=300):
    random = np.random.default_rng(degree)
    quats = np.float32(normalized(random.normal(size=(count, 4))))
    coefficients = np.float32(random.uniform(-0.15, 0.15, (count, harmonics.COUNTS[degree], 3)))
    return Gaussians(
        np.float32(random.normal(size=(count, 3))),
        quats,
        np.float32(random.uniform(0.01, 0.05, (count, 3))),
        np.float32(random.uniform(0.1, 0.9, count)),
        np.float32(random.uniform(0, 1.2, (count, 3))),
        harmonics.own_frame_attributes(coefficients, quats) if degree else {},
    )


def _covariances(gaussians):
    axes = rotations.to_matrices(gaussians.quats) * gaussians.scales[:, None]
    return axes @ axes.mT


def _coefficients(gaussians):
    return harmonics.world_coefficients(gaussians.attributes, gaussians.quats)


def _assert_same(found, cloud, loss):
    assert len(found) == len(cloud)
    found = found[nearest_points(found.means, cloud.means)]
    assert np.abs(found.means - cloud.means).max() < 0.1 * loss
    assert np.abs(_covariances(found) - _covariances(cloud)).max() < 0.004 * loss
    assert np.abs(found.opacities - cloud.opacities).max() < 0.1 * loss
    assert np.abs(found.colors - cloud.colors).max() < 0.1 * loss
    assert harmonics.degree(found.attributes) == harmonics.degree(cloud.attributes)
    if cloud.attributes:
        assert np.abs(_coefficients(found) - _coefficients(cloud)).max() < 0.03 + loss


def _rows(cloud, path):
    write_splats(path, cloud, False)
    return PlyData.read(path, mmap=False)["vertex"].data


@pytest.mark.parametrize("degree", range(4))
@pytest.mark.parametrize("suffix", [".ply", ".spz", ".glb", ".gltf"])
def test_exported_splats_come_back(tmp_path, monkeypatch, suffix, degree):
    monkeypatch.setattr(splat_reading, "BATCH", 128)
    write_splats(tmp_path / f"a{suffix}", _cloud(degree), False)
    source = read_source(tmp_path / f"a{suffix}")
    _assert_same(source.splats, _cloud(degree), 0.07 if suffix == ".spz" else 1e-4)
    assert (source.name, source.meshes, source.joints, source.antialiased) == ("a", (), {}, False)


def test_an_spz_says_that_it_is_antialiased(tmp_path):
    write_splats(tmp_path / "a.spz", _cloud(), True)
    assert read_source(tmp_path / "a.spz").antialiased


def _packed(fractions, bits):
    return sum(
        np.rint(each * (2**width - 1)).astype(int) << 32 - end
        for each, width, end in zip(fractions.T, bits, np.cumsum(bits))
    )


def _element(name, columns, dtype):
    return PlyElement.describe(np.array(list(zip(*columns.values())), [(each, dtype) for each in columns]), name)


def test_a_compressed_ply_is_unpacked(tmp_path):
    rows = _rows(_cloud(3), tmp_path / "a.ply")
    values = {axis: rows[axis] for axis in "xyz"}
    values |= {f"scale_{axis}": rows[f"scale_{number}"] for number, axis in enumerate("xyz")}
    values |= dict(zip("rgb", _cloud(3).colors.T))
    bounds = {f"{end}_{name}": [sign * 6, sign * 7] for name in values for end, sign in (("min", -1), ("max", 1))}
    bounds |= {f"{end}_{name}": [bound] * 2 for name in "rgb" for end, bound in (("min", 0), ("max", 1.2))}
    chunks = np.arange(len(rows)) // 256
    lows, highs = (np.array([bounds[f"{end}_{name}"] for name in values]).T[chunks] for end in ("min", "max"))
    fractions = (np.column_stack(list(values.values())) - lows) / (highs - lows)
    quats = np.column_stack([rows[f"rot_{number}"] for number in range(4)])
    largest = np.abs(quats).argmax(axis=1)
    is_largest = np.arange(4) == largest[:, None]
    others = quats[~is_largest].reshape(-1, 3) * np.sign(quats[is_largest])[:, None]
    packed = {
        "packed_position": _packed(fractions[:, :3], (11, 10, 11)),
        "packed_rotation": _packed(np.c_[largest / 3, others / 2**0.5 + 0.5], (2, 10, 10, 10)),
        "packed_scale": _packed(fractions[:, 3:6], (11, 10, 11)),
        "packed_color": _packed(np.c_[fractions[:, 6:], _cloud(3).opacities], (8, 8, 8, 8)),
    }
    rest = {f"f_rest_{number}": np.uint8(rows[f"f_rest_{number}"] * 32 + 128) for number in range(45)}
    elements = [_element("chunk", bounds, "f4"), _element("vertex", packed, "u4"), _element("sh", rest, "u1")]
    PlyData(elements).write(tmp_path / "a.compressed.ply")
    _assert_same(read_source(tmp_path / "a.compressed.ply").splats, _cloud(3), 0.08)


@pytest.mark.parametrize("layout", [{"text": True}, {"byte_order": ">"}])
def test_any_encoding_and_order_of_properties_is_read(tmp_path, layout):
    rows = _rows(_cloud(1), tmp_path / "a.ply")
    for number in range(4):
        rows[f"rot_{number}"] *= 7
    shuffled = repack_fields(rows[list(np.random.default_rng(0).permutation(rows.dtype.names))])
    PlyData([PlyElement.describe(shuffled, "vertex")], **layout).write(tmp_path / "b.ply")
    _assert_same(read_source(tmp_path / "b.ply").splats, _cloud(1), 1e-4)


def test_rows_without_a_place_are_left_out_and_others_mended(tmp_path):
    rows = _rows(_cloud(1), tmp_path / "a.ply")
    rows["x"][0] = np.nan
    rows["scale_1"][1] = 500
    rows["opacity"][2] = np.inf
    rows["f_rest_3"][3] = np.nan
    for number in range(4):
        rows[f"rot_{number}"][4] = 0
    PlyData([PlyElement.describe(rows, "vertex")]).write(tmp_path / "b.ply")
    splats = read_source(tmp_path / "b.ply").splats
    assert np.allclose(splats.means, _cloud(1).means[2:])
    assert splats.opacities[0] == 1
    assert np.allclose(np.linalg.norm(splats.quats, axis=1), 1)


def test_too_many_gaussians_are_refused_from_the_header(tmp_path):
    write_splats(tmp_path / "a.ply", _cloud(), False)
    (tmp_path / "a.ply").write_bytes((tmp_path / "a.ply").read_bytes().replace(b"vertex 300", b"vertex 10000001"))
    (tmp_path / "a.spz").write_bytes(gzip.compress(struct.pack("<4sIIBBBB", b"NGSP", 3, 10_000_001, 0, 12, 0, 0)))
    for name in ("a.ply", "a.spz"):
        with pytest.raises(ShellsplatError, match="the limit is 10,000,000"):
            read_source(tmp_path / name)


def test_a_bare_point_cloud_is_refused(tmp_path):
    rows = repack_fields(_rows(_cloud(), tmp_path / "a.ply")[["x", "y", "z"]])
    PlyData([PlyElement.describe(rows, "vertex")]).write(tmp_path / "b.ply")
    with pytest.raises(ShellsplatError, match="bare point cloud"):
        read_source(tmp_path / "b.ply")


@given(st.tuples(*[st.floats(-3, 3)] * 3), st.sampled_from([0.001, 1, 40, -2]))
def test_a_similarity_moves_shapes_and_harmonics(rotvec, size):
    cloud = _cloud(1, count=20)
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([size * rotations.to_matrices(rotations.from_rotvecs(rotvec)), (1, 2, 3)])
    turn = matrix[:3, :3] / abs(size)
    moved = Source("a", cloud).transformed(matrix).splats
    assert np.allclose(moved.means, cloud.means @ matrix[:3, :3].T + (1, 2, 3), atol=1e-4)
    assert np.allclose(_covariances(moved) / size**2, turn @ _covariances(cloud) @ turn.T, atol=1e-7)
    vectors = [_coefficients(each)[:, [2, 0, 1]] * np.c_[[-1, -1, 1]] for each in (cloud, moved)]  # degree 1 is linear
    assert np.allclose(vectors[1], turn @ vectors[0], atol=1e-4)


def test_one_scan_is_the_same_in_three_formats(shared):
    plain = read_source(shared / "people/scans/biker_plain.ply").splats
    for name in ("biker.compressed.ply", "biker_v4.spz"):
        other = read_source(shared / "people/scans" / name).splats
        assert len(other) == len(plain)
        some = other[np.arange(0, len(other), 100)]
        same = plain[nearest_points(plain.means, some.means)]
        assert np.median(np.abs(same.means - some.means)) < 1e-3
        assert np.median(np.abs(same.colors - some.colors)) < 0.01
        errors = np.abs(_covariances(same) - _covariances(some)).max(axis=(1, 2))
        assert np.median(errors / same.scales.max(axis=1) ** 2) < 0.05
