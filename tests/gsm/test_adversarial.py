import copy
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import shellsplat
from shellsplat.cli import main
from shellsplat.core.colors import premultiplied
from shellsplat.gsm.blank import blank_model
from shellsplat.gsm.dataset import Dataset
from shellsplat.gsm.dataset_rendering import write_dataset
from shellsplat.gsm.default_body import default_body
from shellsplat.gsm.network import ShellGenerator
from shellsplat.gsm.posed_renderer import PosedRenderer
from shellsplat.gsm.training import run
from shellsplat.gsm.training.config import PRESETS
from shellsplat.gsm.training.discriminator import Discriminator
from shellsplat.gsm.training.ranks import Ranks
from shellsplat.gsm.training.trainer import Trainer

TINY = "--size 16x32 --batch 4 --gaussians 1200 --grow-from 8 --grow-over 8 --device cpu"
QUICK = replace(PRESETS["small"], size=(16, 32), batch=4, gaussians=1200, grow_from=0, grow_over=0)


def _train(pictures, folder, *options):
    return ["train", str(pictures), "-o", str(folder), *TINY.split(), *map(str, options)]


def _weights(folder):
    return (folder / "generator.safetensors").read_bytes()


def _trainer(pictures, **changes):
    config = replace(QUICK, **changes)
    torch.manual_seed(config.seed)
    generator = run.gan_generator(run.new_model(config), "cpu")
    return Trainer(generator, Dataset(pictures, config.size, "default"), config, Ranks(0, 1, "cpu"))


@torch.no_grad()
def _fakes(trainer):
    """For the dataset's labels."""
    labels = trainer.dataset.labels
    return trainer.generator.draw(trainer.average, labels, trainer.config.size, range(len(labels))).pictures.numpy()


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


def _paint_green(dataset):
    given = dataset.pictures
    dataset.pictures = lambda indices: given(indices)[:, 3:] * np.array([0.1, 0.9, 0.1, 1], "f")[:, None, None]


def test_the_generator_learns_the_colour_of_its_pictures(pictures):
    trainer = _trainer(pictures)
    _paint_green(trainer.dataset)
    for _ in range(25):
        trainer.step()
    red, green, blue, _ = _fakes(trainer).sum(axis=(0, 2, 3))
    assert green > 2 * max(red, blue)


def test_the_generator_learns_its_own_data(model, tmp_path):
    """One person, so that each label has one right picture, which no single colour comes near."""
    person = model.generate(3).wear(model.piece("crew_tee")).wear(model.piece("wool_trousers"))
    write_dataset(tmp_path, [person.recolor("top", "#e03020").recolor("bottom", "#2040c0")], 8, (16, 32))
    trainer = _trainer(tmp_path)
    real = trainer.dataset.pictures(np.arange(8))
    one_color = real[:, 3:] * (real.sum(axis=(0, 2, 3)) / real[:, 3].sum())[:, None, None]
    before = np.square(_fakes(trainer) - real).mean()
    for _ in range(120):  # at 80, some runs are only just nearer than one colour
        trainer.step()
    after = np.square(_fakes(trainer) - real).mean()
    assert after < 0.6 * before
    assert after < np.square(one_color - real).mean()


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
    weights = [*self.generator.network.parameters(), *self.discriminators.parameters()]
    torch.save((torch.cat([each.flatten() for each in weights]), curves), f"{sys.argv[4]}/rank{os.environ['RANK']}.pt")
    return curves
Trainer.step = recorded
sys.exit(main(sys.argv[1:]))
"""


def test_two_processes_see_different_pictures_and_keep_the_same_weights(pictures, tmp_path):
    (tmp_path / "worker.py").write_text(_TWO_PROCESSES)
    torchrun = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2"
    command = [sys.executable, *torchrun.split(), tmp_path / "worker.py", *_train(pictures, tmp_path, "--images", 24)]
    subprocess.run(command, check=True, timeout=300)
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
    heads = trainer.generator.network.heads
    before = [weight.clone() for weight in heads.parameters()]
    assert all(loss.isfinite() for loss in trainer.step().values())
    assert not any(torch.equal(*pair) for pair in zip(before, heads.parameters()))
    trainer.generator.write(trainer.average, tmp_path, ())
    assert ("depths" in load_file(tmp_path / "body.safetensors")) == (changes["anchoring"] in ("tets", "box"))
    model = shellsplat.load_model(tmp_path)
    label = replace(trainer.dataset.labels[0], betas=np.zeros(0))
    camera = label.camera((32, 64)).moved(model.body_model.origin)
    drawn = premultiplied(shellsplat.render(model.generate(5, 1.0), label.pose, camera=camera))
    with torch.no_grad():
        wanted = trainer.generator.draw(trainer.average, [label], (32, 64), [5]).pictures[0].permute(1, 2, 0).numpy()
    assert np.abs(drawn - wanted)[..., :3].max() < 0.02


@pytest.mark.parametrize("kind", ["default", "smpl"])
def test_training_moves_turns_and_stretches_gaussians_as_avatars_do(pictures, kind):
    torch.manual_seed(0)
    body = replace(default_body().linear, kind=kind)  # which keeps its shells if it passes for SMPL's
    model = blank_model(body, default_body().face_uvs, replace(QUICK.network, shells=2), 4000, "offsets", 0.03)
    values = model.values(model.styles(0, 1.0))
    values += 0.4 * torch.randn_like(values)
    label = replace(Dataset(pictures, None, "default").labels[1], betas=np.array([0.5, -0.5]))
    avatar = model.avatar(values, model.shape_of(label.betas), {"edits": []})
    wanted = avatar.posed(label.pose)
    batch = PosedRenderer(model).posed(model.attributes(values), [label])
    means, quats, scales = (column[0].t().numpy() for column in (batch.means, batch.quats, batch.scales))
    lift = avatar.skeleton.joints[0] - body.skeleton(label.betas).joints[0] + body.origin
    assert np.quantile(np.linalg.norm(means + lift - wanted.means, axis=1), 0.99) < 5e-4
    assert np.quantile(np.abs((quats * wanted.quats).sum(axis=1)), 0.01) > 0.9999
    assert np.quantile(np.abs(scales / wanted.scales - 1), 0.99) < 0.015
    assert (np.abs(wanted.scales / avatar.dressed.gaussians.scales - 1) > 0.1).mean() > 0.01


def test_the_paper_preset_builds_the_papers_network():
    """That count is of the parameters that the authors' generator uses."""
    with torch.device("meta"):
        assert sum(weight.numel() for weight in ShellGenerator(PRESETS["paper"].network).parameters()) == 29_182_439


def test_the_discriminator_sees_half_the_size_until_the_full_one_fades_in():
    torch.manual_seed(0)
    config = replace(QUICK, grow_from=100, grow_over=50)
    discriminator = Discriminator(config.size, 3, config.body_widths)
    smooth = torch.rand(4, 3, 32, 16)
    checked = smooth + torch.tensor([[1.0, -1], [-1, 1]]).repeat(16, 8)  # the same at half the size

    def difference(images):
        logits = [discriminator(pictures, fade_in=config.fade_in(images)) for pictures in (smooth, checked)]
        return (logits[0] - logits[1]).abs().mean().item()

    assert difference(99) < 1e-5 < difference(105) < difference(150) == difference(10_000)


def test_a_whole_model_is_fine_tuned(pictures, trained, tmp_path):
    run.train(pictures, tmp_path, replace(QUICK, images=8), shellsplat.load_model(trained))
    before, after = (shellsplat.load_model(folder).generate(1).posed() for folder in (trained, tmp_path))
    assert np.abs(before.means - after.means).mean() < 0.005
    assert 0 < np.abs(before.colors - after.colors).mean() < 0.1


def test_the_default_models_colours_learn_a_known_correction(pictures, model):
    generator = run.gan_generator(model, "cpu")
    labels = Dataset(pictures, None, "default").labels[:1]
    known = copy.deepcopy(generator.network).requires_grad_(False)
    known.of_slots[:, 3] = -0.4  # each piece gets darker towards its top
    wanted = generator.draw(known, labels, (32, 64), [1]).pictures
    optimizer = torch.optim.Adam(generator.network.parameters(), 0.04)
    errors = []
    for _ in range(4):
        optimizer.zero_grad()
        error = (generator.draw(generator.network, labels, (32, 64), [1]).pictures - wanted).square().mean()
        error.backward()
        optimizer.step()
        errors.append(error.item())
    assert errors[-1] < 0.4 * errors[0]


def test_the_default_model_is_fine_tuned_in_colour_alone(pictures, model, tmp_path):
    options = ["--start", "default", "--size", "16x32", "--batch", "2", "--images", "4"]
    assert main(["train", str(pictures), "-o", str(tmp_path), *options]) == 0
    before, after = (each.generate(1).posed() for each in (model, shellsplat.load_model(tmp_path)))
    assert np.array_equal(before.means, after.means)
    assert np.array_equal(before.opacities, after.opacities)
    assert 0 < np.abs(before.colors - after.colors).mean() < 0.02
    learned_from = Dataset(pictures, None, "default").credits
    assert learned_from
    assert all(credit in shellsplat.load_model(tmp_path).piece("shag").credits for credit in learned_from)
