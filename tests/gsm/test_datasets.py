import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.io import savemat
from scipy.spatial.transform import Rotation

from shellsplat import ShellsplatError
from shellsplat.gsm.dataset import Dataset
from shellsplat.gsm.default_body import default_body
from shellsplat.gsm.labels import parse_ours
from shellsplat.gsm.training.landmarks import crops, landmarks

ALL = np.arange(8)


@pytest.fixture
def copy(pictures, tmp_path):
    return shutil.copytree(pictures, tmp_path / "copy")


def _edit(folder, **changes):
    labels = json.loads((folder / "labels.json").read_bytes())
    labels["images"][5] |= changes
    (folder / "labels.json").write_text(json.dumps(labels))


def test_labels_put_joints_and_crops_on_the_people(pictures):
    dataset = Dataset(pictures, (128, 128), "default")
    marks = landmarks(default_body().linear, dataset.labels)
    drawn = dataset.pictures(ALL)
    x, y = ((marks.conditions.reshape(8, -1, 3)[..., :2] + 1) * 64).astype(int).transpose(2, 0, 1)
    assert (drawn[ALL[:, None], 3, y, x] > 0.5).mean() > 0.93
    assert crops(torch.from_numpy(drawn), torch.from_numpy(marks.boxes), 8)[:, 3, 3:5, 3:5].mean() > 0.7


def test_the_authors_layout_gives_the_same_views(pictures, copy):
    """They turn the body instead of the camera, keep masks apart, and pad to a square."""
    rows = np.empty((8, 2), object)
    (copy / "masks").mkdir()
    for row, entry in zip(rows, json.loads((copy / "labels.json").read_bytes())["images"]):
        image = Image.open(copy / entry["image"])
        fx, fy, cx, cy = entry["intrinsics"]
        image.getchannel("A").convert("RGB").save(copy / entry["image"].replace("images", "masks"))
        image.convert("RGB").save(copy / entry["image"])
        camera = np.reshape(entry["camera"], (4, 4))
        pose = np.array(entry["pose"][:72])
        pelvis = np.array([0, -0.223, 0.028])
        pose[:3] = (Rotation.from_matrix(camera[:3, :3].T) * Rotation.from_rotvec(pose[:3])).as_rotvec()
        plain = np.eye(4)
        plain[:3, 3] = camera[:3, :3].T @ (camera[:3, 3] - pelvis) + pelvis
        row[:] = (
            entry["image"],
            np.concatenate([plain.ravel(), (fx, 0, cx, 0, fy, cy, 0, 0, 1), pose, np.zeros(10)])[None],
        )
    (copy / "labels.json").unlink()
    savemat(copy / "dataset.mat", {"labels": rows})
    ours = Dataset(pictures, (64, 64), "smpl")
    theirs = Dataset(copy, (64, 64), "smpl")
    body = default_body().linear
    assert np.array_equal(ours.pictures(ALL), theirs.pictures(ALL))
    assert np.abs(landmarks(body, ours.labels).conditions - landmarks(body, theirs.labels).conditions).max() < 1e-4


def test_a_matlab_file_that_crashes_scipy_is_refused(tmp_path):
    rows = np.empty((1, 2), object)
    rows[0] = "images/a.png", np.zeros((1, 107))
    savemat(tmp_path / "dataset.mat", {"labels": rows})
    content = bytearray((tmp_path / "dataset.mat").read_bytes())
    content[232] = 200  # the type of the name's characters
    (tmp_path / "dataset.mat").write_bytes(content)
    with pytest.raises(ShellsplatError, match="not a whole MATLAB file"):
        Dataset(tmp_path, None, "smpl")


@pytest.mark.parametrize(("written", "body"), [("SMPL", "smpl"), ("SMPL-X", "smpl"), ("Default", "default")])
def test_the_body_is_named_in_any_case(pictures, written, body):
    content = json.loads((pictures / "labels.json").read_bytes()) | {"body": written}
    assert parse_ours(json.dumps(content).encode()).body == body


def test_a_dataset_as_people_save_it_reads_the_same(pictures, copy):
    text = (copy / "labels.json").read_text().replace("images/", "images\\\\").replace(',"', ',\r\n\t"')
    (copy / "labels.json").write_text(text, "utf-8-sig")
    sideways = next((copy / "images").iterdir())
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(sideways).transpose(Image.Transpose.ROTATE_90).save(sideways, exif=exif)
    zipped = shutil.make_archive(str(copy), "zip", copy.parent, copy.name)
    for source in (copy, zipped):
        assert np.array_equal(
            Dataset(source, None, "default").pictures(ALL), Dataset(pictures, None, "default").pictures(ALL)
        )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"image": "images/gone.png"}, "gone.png.*no such file"),
        ({"image": "labels.json"}, "labels.json as an image"),
        ({"mask": "../outside.png"}, "outside the dataset"),
        ({"pose": [0] * 70}, "pose of images/000004-1.png cannot have 70"),
        ({"betas": [float("nan")]}, "betas of images/000004-1.png"),
        ({"transl": [0, 0, 1]}, "000004-1.png has 'transl'"),
        ({"camera": None}, "000004-1.png has no camera"),
        ({"camera": [1] * 16}, "camera of images/000004-1.png"),
        ({"translation": [40, 0, 0]}, "000004-1.png does not see"),
        ({"intrinsics": [300, 300, 16, 32]}, "000004-1.png does not see"),
    ],
)
def test_a_bad_label_is_named(copy, changes, cause):
    _edit(copy, **changes)
    with pytest.raises(ShellsplatError, match=cause):
        Dataset(copy, (32, 64), "default")


@pytest.mark.parametrize(("mode", "cause"), [("RGB", "neither a mask"), ("RGBA", "is empty"), ("cut", "truncated")])
def test_a_bad_image_is_named(copy, mode, cause):
    path = copy / "images" / "000004-1.png"
    if mode == "cut":
        path.write_bytes(path.read_bytes()[:300])
    else:
        Image.new(mode, (32, 64)).save(path)
    with pytest.raises(ShellsplatError, match=f"000004-1.png.*{cause}"):
        Dataset(copy, (32, 64), "default")
