import inspect
import json
import sys
from types import ModuleType

import numpy as np
import pytest
import torch
from scipy import linalg

from shellsplat.cli import main
from shellsplat.gsm.blank import blank_model
from shellsplat.gsm.default_body import default_body
from shellsplat.gsm.metrics import keypoints
from shellsplat.gsm.metrics.distances import distances, feature_network
from shellsplat.gsm.model_file import write_gsm_model
from shellsplat.gsm.training.config import PRESETS


def extremes(picture):
    """A detector of known keypoints: the top, bottom and middle of whatever is not white."""
    rows, columns = np.nonzero(picture.min(axis=2) < 200)
    top = rows < rows.min() + 3
    bottom = rows > rows.max() - 3
    return [
        (columns[top].mean(), rows.min(), 1),
        (columns[bottom].mean(), rows.max(), 0.5),
        (columns.mean(), rows.mean(), 1),
    ]


@pytest.fixture(scope="module")
def blank(tmp_path_factory):
    body = default_body()
    folder = tmp_path_factory.mktemp("blank")
    torch.manual_seed(0)
    write_gsm_model(folder, blank_model(body.linear, body.face_uvs, PRESETS["small"].network, 12_000, "offsets", 0.04))
    return folder


def test_fid_is_the_frechet_distance_and_kid_is_unbiased():
    first, second, third = np.random.default_rng(0).normal(size=(3, 400, 6)).astype("f")
    second = 1.5 * second + 0.5
    a = np.cov(first.T)
    b = np.cov(second.T)
    wanted = np.square(first.mean(axis=0) - second.mean(axis=0)).sum() + np.trace(a + b - 2 * linalg.sqrtm(a @ b).real)
    apart, alike = (distances(torch.from_numpy(first), torch.from_numpy(other)) for other in (second, third))
    assert apart["fid"] == pytest.approx(wanted, abs=0.002)
    assert abs(alike["kid"]) < 0.05 * apart["kid"]


def test_inception_resizes_as_the_standard_fid_does(monkeypatch):
    """Its weights are a download, so this stops at the arguments that torchmetrics gets."""
    from torchmetrics.image import fid

    monkeypatch.setitem(sys.modules, "torch_fidelity", ModuleType("torch_fidelity"))
    monkeypatch.setattr(fid, "NoTrainInceptionV3", inspect.signature(fid.NoTrainInceptionV3).bind)
    assert feature_network("inception").arguments["antialias"] is False


def test_pck_counts_confident_keypoints_within_half_a_head():
    picture = np.full((40, 40, 3), 255, np.uint8)
    picture[5:30, 10:20] = 0
    assert keypoints.matches(extremes, picture, np.roll(picture, 3, axis=1), 8).tolist() == [True, True]
    assert keypoints.matches(extremes, picture, np.roll(picture, 5, axis=1), 8).tolist() == [False, False]


def test_evaluate_gives_fid_kid_and_pck(pictures, blank, capsys, tmp_path):
    """With a small network of random weights in Hugging Face's layout, so that nothing is downloaded."""
    from transformers import ResNetConfig, ResNetModel

    torch.manual_seed(0)
    ResNetModel(ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1])).save_pretrained(tmp_path)
    command = ["evaluate", "--dataset", str(pictures), "--features", str(tmp_path)]
    command += ["--detector", "test_metrics:extremes"]
    assert main([*command, "--model", str(blank), "--samples", "20"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert (figures["real"], figures["generated"], figures["keypoints"]) == (8, 20, 40)
    assert figures["fid"] > 0
    assert figures["pck"] > 80
    assert main([*command, "--samples", "2"]) == 0
    assert json.loads(capsys.readouterr().out)["keypoints"] == 4
