import gzip
import json
import shutil
import struct
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import scanlike
import shellsplat
from conftest import ROOT
from shellsplat.formats.export import write_splats

_VALIDATOR = ROOT / ".venv-node" / "node_modules" / "gltf-validator"
_VALIDATE = """
const [validator, file] = process.argv.slice(1);
require(validator).validateBytes(new Uint8Array(require("fs").readFileSync(file)))
    .then(report => console.log(JSON.stringify(report.issues.messages)));
"""


def test_ply_is_y_down_with_log_scales_and_logits(avatar, walk, tmp_path):
    import gsply

    shellsplat.export(avatar, tmp_path / "a.PLY", walk[3], credits=True)
    found, wanted = gsply.plyread(tmp_path / "a.PLY"), avatar.posed(walk[3])
    assert np.allclose(found.means, wanted.means[:, [0, 2, 1]] * (1, -1, 1))
    assert np.allclose(np.exp(found.scales), wanted.scales, rtol=1e-4)
    assert np.allclose(1 / (1 + np.exp(-found.opacities)), wanted.opacities, atol=1e-4)
    assert np.allclose(0.5 + 0.28209479 * found.sh0, wanted.colors, atol=1e-5)
    assert avatar.credits[0]["title"] in (tmp_path / "a.credits.txt").read_text("utf-8")


def _spz_header(path):
    """The magic number, version, count and flags."""
    return struct.unpack_from("<4sIIxxB", gzip.decompress(path.read_bytes()))


def test_spz_is_version_3_antialiased_and_y_up(avatar, tmp_path):
    import gsply

    shellsplat.export(avatar, tmp_path / "a.spz")
    assert _spz_header(tmp_path / "a.spz") == (b"NGSP", 3, len(avatar.posed()), 1)
    assert (
        np.abs(gsply.read_spz(tmp_path / "a.spz").means - avatar.posed().means[:, [0, 2, 1]] * (1, 1, -1)).max() < 1e-4
    )


def test_spz_of_a_checkpoint_avatar_is_not_antialiased(tmp_path):
    classic = shellsplat.load_model(ROOT / "tests" / "data" / "version1" / "whole").generate(0)
    shellsplat.export(classic, tmp_path / "a.spz")
    assert _spz_header(tmp_path / "a.spz")[-1] == 0


@pytest.mark.parametrize(("scanned", "flag"), [(4, 1), (6, 0)])
def test_the_flag_of_spz_follows_the_majority(tmp_path, scanned, flag):
    mixed = replace(scanlike.cloud(0, 10)[0], attributes={"uncompensated": (np.arange(10) < scanned).astype(np.uint8)})
    shellsplat.export(mixed, tmp_path / "a.spz")
    assert _spz_header(tmp_path / "a.spz")[-1] == flag


def _gltf_harmonics(path):
    import pygltflib

    file = pygltflib.GLTF2.load(path)
    attributes = vars(file.meshes[0].primitives[0].attributes)
    names = [f"KHR_gaussian_splatting:SH_DEGREE_{band}_COEF_{k}" for band in (1, 2, 3) for k in range(2 * band + 1)]
    views = [file.bufferViews[file.accessors[attributes[name]].bufferView] for name in names if name in attributes]
    columns = [np.frombuffer(file.binary_blob(), "<f4", view.byteLength // 4, view.byteOffset) for view in views]
    return np.stack([column.reshape(-1, 3) for column in columns], axis=1)


@pytest.mark.parametrize("degree", [1, 2, 3])
@pytest.mark.parametrize(("name", "signs"), [("a.ply", (1, -1, 1)), ("a.spz", (1, 1, -1)), ("a.glb", (1, 1, -1))])
def test_harmonics_are_written_in_the_files_axes(tmp_path, name, signs, degree):
    import gsply

    cloud, coefficients = scanlike.cloud(degree, 50, degree)
    shellsplat.export(cloud, tmp_path / name)
    read = {"a.ply": gsply.plyread, "a.spz": gsply.read_spz}.get(name)
    written = read(tmp_path / name).shN if read else _gltf_harmonics(tmp_path / name)
    assert written.shape == coefficients.shape
    found = scanlike.added_colors(written, cloud.means[:, [0, 2, 1]] * signs)
    assert np.abs(found - scanlike.added_colors(coefficients, cloud.means)).max() < 0.02


def test_an_empty_frame_of_a_sequence_is_a_file_with_no_splats(avatar, tmp_path):
    for name in ("a.ply", "a.spz", "a.glb", "a.gltf") * 2:
        write_splats(tmp_path / name, avatar.dressed.gaussians[np.arange(0)], True)
        write_splats(tmp_path / name, scanlike.cloud(0, 0)[0], True)
    assert b"element vertex 0\n" in (tmp_path / "a.ply").read_bytes()
    assert _spz_header(tmp_path / "a.spz")[2] == 0
    assert not {"meshes", "buffers"} & json.loads((tmp_path / "a.gltf").read_text()).keys()


def test_gltf_declares_its_extension_and_colour_space(avatar, tmp_path):
    shellsplat.export(avatar, tmp_path / "a.gltf")
    content = json.loads((tmp_path / "a.gltf").read_text())
    (primitive,) = content["meshes"][0]["primitives"]
    assert primitive["extensions"]["KHR_gaussian_splatting"]["colorSpace"] == "srgb_rec709_display"
    assert {accessor["count"] for accessor in content["accessors"]} == {len(avatar.posed())}


@pytest.mark.skipif(not (shutil.which("node") and _VALIDATOR.is_dir()), reason=".ci/run installs the glTF validator")
@pytest.mark.parametrize("name", ["a.glb", "a.gltf"])
def test_khronos_validator_accepts_the_gltf(avatar, walk, tmp_path, name):
    gaussians = avatar.posed(walk[3])
    shellsplat.export(gaussians[np.arange(0, len(gaussians), 20)], tmp_path / name)
    messages = json.loads(subprocess.check_output(["node", "-e", _VALIDATE, _VALIDATOR, tmp_path / name]))
    # It does not know the splat extension yet, and says so once for that and once for each of its four attributes.
    assert all("KHR_gaussian_splatting" in message["message"] + message["pointer"] for message in messages), messages
    assert {message["code"] for message in messages} == {"UNSUPPORTED_EXTENSION", "MESH_PRIMITIVE_INVALID_ATTRIBUTE"}
