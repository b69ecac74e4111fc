import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import shellsplat
from shellsplat.cli import main
from shellsplat.gsm.dataset import Dataset
from shellsplat.gsm.training import run
from shellsplat.gsm.training.config import PRESETS
from shellsplat.gsm.training.ranks import Peers
from shellsplat.gsm.training.trainer import Trainer

TINY = [
    "--size",
    "16x32",
    "--batch",
    "4",
    "--gaussians",
    "1200",
    "--grow-from",
    "8",
    "--grow-over",
    "8",
    "--device",
    "cpu",
]


def _train(pictures, folder, *options):
    return ["train", str(pictures), "-o", str(folder), *TINY, *map(str, options)]


def _weights(folder):
    return (folder / "generator.safetensors").read_bytes()


def _trainer(pictures, **changes):
    recipe = replace(PRESETS["small"], size=(16, 32), batch=4, gaussians=1200, grow_from=0, grow_over=0, **changes)
    torch.manual_seed(0)
    return Trainer(run.new_student(recipe), Dataset(pictures, recipe.size, "default"), recipe, Peers(0, 1, "cpu"))


@pytest.fixture(scope="module")
def trained(pictures, tmp_path_factory):
    folder = tmp_path_factory.mktemp("adversarial")
    assert main(_train(pictures, folder, "--images", 80)) == 0
    return folder


def test_a_run_leaves_a_model_curves_and_sheets(trained, walk):
    avatar = shellsplat.load_model(trained).generate(1)
    assert 0.05 < shellsplat.render(avatar, walk[3], (64, 64))[..., 3].mean() < 0.4
    assert any(credit["licence"] for credit in avatar.credits)
    tags = EventAccumulator(str(trained / "training")).Reload().Tags()
    parts = {f"{player}/{part}" for player in ("generator", "discriminator") for part in ("body", "face", "limbs")}
    assert set(tags["scalars"]) == parts | {"regularisers/r1", "regularisers/scale"}
    assert tags["images"] == ["samples"]
    assert (trained / "training" / "images-00000080.png").exists()


def test_the_generator_learns_the_colour_of_its_pictures(pictures):
    trainer = _trainer(pictures)
    given = trainer.dataset.pictures
    trainer.dataset.pictures = lambda indices: given(indices)[:, 3:] * np.array([0.1, 0.9, 0.1, 1], "f")[:, None, None]
    for _ in range(25):
        trainer.step()
    with torch.no_grad():
        red, green, blue, _ = trainer.student.draw(trainer.average, trainer.dataset.labels, (16, 32), range(8))[0].sum(
            dim=(0, 2, 3)
        )
    assert green > 2 * max(red, blue)


def test_a_killed_run_resumes_exactly(pictures, trained, tmp_path):
    code = """import sys, shellsplat.cli, shellsplat.gsm.training.run as run
run._SAVE_EVERY = 0
shellsplat.cli.main(sys.argv[1:])"""
    with subprocess.Popen([sys.executable, "-c", code, *_train(pictures, tmp_path, "--images", 80)]) as process:
        while not (tmp_path / "training" / "checkpoint.pt").exists():
            assert process.poll() is None
            time.sleep(0.02)
        time.sleep(0.5)
        process.kill()
    assert not (tmp_path / "model.json").exists()
    assert main(_train(pictures, tmp_path, "--images", 80)) == 0
    assert _weights(tmp_path) == _weights(trained)


def test_other_settings_never_replace_a_run(pictures, trained, capsys):
    before = _weights(trained)
    assert main(_train(pictures, trained, "--images", 84, "--shells", 2)) == 1
    assert "other data or settings" in capsys.readouterr().err
    assert _weights(trained) == before


_TWO_PROCESSES = """
import os, sys, torch
from shellsplat.cli import main
from shellsplat.gsm.training.trainer import Trainer
step = Trainer.step
def recorded(self):
    curves = step(self)
    weights = [*self.student.network.parameters(), *self.critics.parameters()]
    torch.save((torch.cat([own.flatten() for own in weights]), curves), f"{sys.argv[4]}/rank{os.environ['RANK']}.pt")
    return curves
Trainer.step = recorded
sys.exit(main(sys.argv[1:]))
"""


def test_two_processes_see_different_pictures_and_keep_the_same_weights(pictures, tmp_path):
    (tmp_path / "worker.py").write_text(_TWO_PROCESSES)
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr",
        "127.0.0.1",
        "--nproc-per-node",
        "2",
    ]
    subprocess.run(
        [*torchrun, tmp_path / "worker.py", *_train(pictures, tmp_path, "--images", 24)], check=True, timeout=300
    )
    (first, first_curves), (second, second_curves) = (torch.load(tmp_path / f"rank{rank}.pt") for rank in (0, 1))
    assert torch.equal(first, second)
    assert first_curves["generator/body"] != second_curves["generator/body"]
    assert len(shellsplat.load_model(tmp_path).generate(0).posed()) == 1200


@pytest.mark.parametrize(
    "changes",
    [
        {"anchoring": "offsets"},
        {"anchoring": "tets", "discriminators": ("feet",)},
        {"anchoring": "box", "discriminators": ()},
        {"anchoring": "triangles", "shells": 15, "precision": "bfloat16"},
    ],
    ids=str,
)
def test_each_ablation_trains_and_its_model_draws_as_it_was_trained(pictures, tmp_path, changes):
    trainer = _trainer(pictures, **changes)
    before = [own.clone() for own in trainer.student.network.heads.parameters()]
    assert all(curve.isfinite() for curve in trainer.step().values())
    assert not any(torch.equal(*pair) for pair in zip(before, trainer.student.network.heads.parameters()))
    trainer.student.write(trainer.average, tmp_path, ())
    model, label = shellsplat.load_model(tmp_path), replace(trainer.dataset.labels[0], betas=np.zeros(0))
    drawn = shellsplat.render(
        model.generate(5, 1.0), label.pose, camera=label.camera((32, 64)).moved(model.body.origin)
    )
    with torch.no_grad():
        wanted = trainer.student.draw(trainer.average, [label], (32, 64), [5])[0][0].permute(1, 2, 0).numpy()
    assert np.abs(drawn[..., :3] * drawn[..., 3:] - wanted[..., :3]).max() < 0.02


def test_the_paper_preset_is_the_papers():
    recipe = PRESETS["paper"]
    assert (recipe.config.shells, recipe.config.resolution, recipe.config.heads, recipe.gaussians) == (
        8,
        512,
        4,
        100_000,
    )
    assert [round(recipe.grown(images), 2) for images in (5_999_999, 6_500_000, 7_000_000)] == [0, 0.5, 1]


def test_a_whole_model_is_fine_tuned(pictures, trained, tmp_path):
    run.train(pictures, tmp_path, replace(PRESETS["small"], size=(16, 32), batch=4, images=8, rate=0.001), trained)
    before, after = (shellsplat.load_model(folder).generate(1).posed() for folder in (trained, tmp_path))
    assert np.abs(before.means - after.means).mean() < 0.005
    assert 0 < np.abs(before.colors - after.colors).mean() < 0.1


def test_the_shipped_model_is_fine_tuned_in_colour_alone(pictures, model, tmp_path):
    options = ["--start", "default", "--size", "16x32", "--batch", "2", "--images", "4"]
    assert main(["train", str(pictures), "-o", str(tmp_path), *options]) == 0
    before, after = (each.generate(1).posed() for each in (model, shellsplat.load_model(tmp_path)))
    assert np.array_equal(before.means, after.means)
    assert np.array_equal(before.opacities, after.opacities)
    assert 0 < np.abs(before.colors - after.colors).mean() < 0.02
