"""`shellsplat train`: teaches the generator to reproduce a bake, in three stages.

1. *Maps*: the backbone alone learns each item's coarse shell maps.
2. *Details*: codes take up the remainder. They trade error against the bits they will need, under rounding noise.
3. *Polish*: the codes are rounded and fixed, and the networks adapt to them.
"""

import hashlib
import math
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.core.packing import pack
from shellsplat.formats.images import write_image
from shellsplat.gsm.network import CHANNELS, Config
from shellsplat.gsm.training.resuming import Checkpoint
from shellsplat.importing.bake import Bake
from shellsplat.rendering.sheets import contact_sheet
from shellsplat.wardrobe.codec import SPANS, LayerGenerator, steps
from shellsplat.wardrobe.decoder import Layers
from shellsplat.wardrobe.model import Model
from shellsplat.wardrobe.model_file import write_model
from shellsplat.wardrobe.targets import Lesson, lessons_of

_WINDOW = 12_000  # consecutive anchors of one lesson
_LEAST_WINDOWS = 320  # in an epoch of maps, or a small wardrobe would give the backbone too few steps
_BATCH = 4  # windows
_ERROR_WEIGHT = 8.4  # bits that an error of one step is worth; at 6 / ln 2, the step size is itself the best trade
_SHEET_EVERY = 6  # epochs


def train(bake: PathLike, output: PathLike, epochs: int = 24) -> Model:
    """Writes a model to `output`. Its `training` folder has sample sheets, and a checkpoint that a rerun resumes."""
    if epochs < 4:
        raise ShellsplatError(f"training needs at least 4 epochs, not {epochs}")
    folder, trainer = Path(output), _Trainer(Bake(bake), epochs)
    checkpoint = Checkpoint(folder, trainer.job)
    done = trainer.restore(state) if (state := checkpoint.load()) else 0
    for epoch in (progress := tqdm(range(done, epochs), "Training", epochs, initial=done, unit="epoch")):
        error, bits = trainer.run_epoch(epoch)
        progress.set_postfix(stage=trainer.stage(epoch), error=f"{error:.2f} steps", bits=f"{bits:.1f}")
        checkpoint.save(trainer.state() | {"done": epoch + 1})
        if (epoch + 1) % _SHEET_EVERY == 0 or epoch + 1 == epochs:
            draft = Model(trainer.bake.body, trainer.layers(), folder.name)
            sheet = contact_sheet(map(draft.generate, range(8)))
            write_image(checkpoint.path.with_name(f"epoch-{epoch + 1:03}.jpg"), sheet)
    write_model(folder, trainer.layers(), trainer.bake.folder / "body.safetensors")
    checkpoint.path.unlink()
    return Model(trainer.bake.body, trainer.layers(), folder.resolve().name)


class _Trainer:
    def __init__(self, bake: Bake, epochs: int) -> None:
        self.bake, self.epochs = bake, epochs
        self.items, self.lessons = lessons_of(bake)
        self.uvs = torch.from_numpy(bake.anchors.uvs())
        self.analysis = {kind: torch.linalg.pinv(steps(kind)) for kind in SPANS}
        torch.manual_seed(0)
        config = Config(
            shells=len(bake.anchors.heights), resolution=32, heads=6, z_size=48, w_size=48, label_size=0,
            channel_base=1024, channel_max=48, features=32, max_scale=0.03,
        )  # fmt: skip
        self.network = LayerGenerator(config, len(self.items))
        self._start_at_means()
        self.optimizer = torch.optim.Adam(self.network.parameters(), betas=(0.9, 0.99), fused=True)
        self.job = hashlib.sha256((bake.folder / "bake.json").read_bytes()).hexdigest() + f" {epochs}"

    @torch.no_grad()
    def _start_at_means(self) -> None:
        """No code can correct a Gaussian's thickness or its quaternion's w, so the maps must not start far off."""
        means = torch.cat(
            [
                torch.stack([each.targets.mean(dim=0) for each in self.lessons if each.kind == kind]).mean(dim=0)
                for kind in SPANS
            ]
        )
        for name, head in self.network.shell_maps.heads.items():
            head.get_parameter("layer2.weight").mul_(0.05)
            head.get_parameter("layer2.bias").copy_(means[CHANNELS[name]].repeat(len(self.bake.anchors.heights)))

    def stage(self, epoch: int) -> str:
        return "maps" if epoch < self.epochs // 4 else "details" if epoch < self.epochs - 1 else "polish"

    def run_epoch(self, epoch: int) -> tuple[float, float]:
        """Returns the root mean square error of a code in steps, and the estimated bits per anchor."""
        torch.manual_seed(epoch)
        stage, maps_epochs = self.stage(epoch), self.epochs // 4
        if epoch == maps_epochs:
            self._start_codes()
        windows = [
            (lesson, slice(start, start + _WINDOW))
            for lesson in self.lessons
            for start in range(0, len(lesson.anchors), _WINDOW)
        ]
        repeats = max(1, _LEAST_WINDOWS // len(windows)) if stage == "maps" else 1
        windows *= repeats
        batches, totals = torch.randperm(len(windows)).split(_BATCH), torch.zeros(2)
        for step, batch in enumerate(batches):
            time = epoch + step / len(batches)
            share = time / maps_epochs if stage == "maps" else (time - maps_epochs) / (self.epochs - maps_epochs)
            pace = 0.5 + 0.5 * math.cos(math.pi * share)
            self.optimizer.param_groups[0]["lr"] = pace * (0.02 if stage == "maps" else 2e-4)
            totals += self._step([windows[index] for index in batch], stage, 0.03 * pace)
        error, bits = (totals / repeats / sum(len(lesson.anchors) for lesson in self.lessons)).tolist()
        return math.sqrt(error), bits

    def _step(self, batch: list[tuple[Lesson, slice]], stage: str, code_rate: float) -> Tensor:
        z = torch.stack([self.network.latents[lesson.kind][lesson.index] for lesson, _ in batch])
        loss, totals, leaves = torch.zeros(()), torch.zeros(2), []
        for (lesson, rows), maps in zip(batch, self.network.maps(z)):
            codes = lesson.codes[rows].clone().requires_grad_(stage == "details")
            rounded = codes + torch.rand_like(codes) - 0.5 if stage == "details" else codes.round()
            values = self._values(lesson, rows, maps, None if stage == "maps" else rounded / lesson.fineness)
            errors = self._errors(lesson, rows, values)
            if stage == "maps":  # what the maps cannot follow must not drown what they can
                loss = loss + (errors + 1).sqrt().sum()
            else:
                bits = torch.log2(1 + 3 * (codes.diff(dim=0).square() + 0.01).sqrt()).sum()
                loss = loss + _ERROR_WEIGHT * errors.sum() + bits
                totals[1] += bits.detach()
            totals[0] += errors.detach().mean(dim=1).sum()
            leaves.append(codes)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        for (lesson, rows), codes in zip(batch, leaves):
            if codes.grad is not None:
                lesson.codes[rows] -= (code_rate * codes.grad).clamp(-1, 1)
        return totals

    def _values(self, lesson: Lesson, rows: slice, maps: Tensor, codes: Tensor | None) -> Tensor:
        anchors, maps = lesson.anchors[rows], maps[..., SPANS[lesson.kind]]
        return self.network.values(
            lesson.kind, maps, anchors // len(self.uvs), self.uvs[anchors % len(self.uvs)], codes
        )

    def _errors(self, lesson: Lesson, rows: slice, values: Tensor) -> Tensor:
        """Squared errors in steps, [N, codes], and for a form those of thickness and the quaternion's w as well."""
        misses = (values - lesson.targets[rows]) * lesson.fineness
        errors = (misses @ self.analysis[lesson.kind]).square()
        if lesson.kind == "form":
            errors = torch.cat([errors, (misses[:, 3:5] * misses.new_tensor([2.0, 8.0])).square()], dim=1)
        return errors * lesson.importance[rows, None]

    @torch.no_grad()
    def _start_codes(self) -> None:
        for lesson in self.lessons:
            maps = self.network.maps(self.network.latents[lesson.kind][lesson.index, None])[0]
            remainder = lesson.targets - self._values(lesson, slice(None), maps, None)
            lesson.codes[:] = remainder @ self.analysis[lesson.kind] * lesson.fineness

    def layers(self) -> Layers:
        details = {}
        for lesson in self.lessons:
            details[f"{lesson.kind}/{lesson.item.name}"] = pack(lesson.codes.round().short().numpy().T)
            if lesson.kind == "form":
                details[f"anchors/{lesson.item.name}"] = pack(lesson.anchors.numpy())
        return Layers(self.network, self.bake.anchors, self.items, details)

    def state(self) -> dict[str, Any]:
        networks = {"network": self.network.state_dict(), "optimizer": self.optimizer.state_dict()}
        return networks | {"codes": [each.codes for each in self.lessons]}

    def restore(self, state: dict[str, Any]) -> int:
        self.network.load_state_dict(state["network"])
        self.optimizer.load_state_dict(state["optimizer"])
        for lesson, codes in zip(self.lessons, state["codes"], strict=True):
            lesson.codes[:] = codes
        return int(state["done"])
