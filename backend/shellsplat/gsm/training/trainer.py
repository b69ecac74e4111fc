"""One step of adversarial training."""

import copy
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from shellsplat.avatar.model import MAX_SEED
from shellsplat.gsm.dataset import Dataset
from shellsplat.gsm.training.config import TrainingConfig
from shellsplat.gsm.training.discriminator import Discriminator
from shellsplat.gsm.training.generators import GanGenerator
from shellsplat.gsm.training.landmarks import CONDITIONS, PARTS, Landmarks, crops, landmarks
from shellsplat.gsm.training.ranks import Ranks

_R1_EVERY = 16  # steps
_LAZY_RATIO = _R1_EVERY / (_R1_EVERY + 1)  # corrects the discriminators' optimiser for those extra steps
_ADAM_BETA2 = 0.99
_MAX_GRADIENT = 1e5  # stands in for an infinite one
_AVERAGE_RAMP = 0.05  # the moving average's half-life is at most this share of the images so far


class _Crops(NamedTuple):
    """What a part discriminator sees."""

    indices: list[int]  # among the landmarks' boxes
    side: int


class _Input(NamedTuple):
    """Of one discriminator."""

    pictures: Tensor
    labels: Tensor | None


class Trainer:
    """A step's randomness follows from its number, so the weights and optimisers are all the state that there is."""

    def __init__(self, generator: GanGenerator, dataset: Dataset, config: TrainingConfig, ranks: Ranks) -> None:
        self.generator = generator
        self.dataset = dataset
        self.config = config
        self.ranks = ranks
        self.steps = 0
        self.average = copy.deepcopy(generator.network).requires_grad_(False)
        self._crops = _part_crops(config)
        channels = 4 if "mask" in config.discriminators else 3
        self.discriminators = nn.ModuleDict()
        self.discriminators["body"] = Discriminator(
            config.size, channels, config.body_widths, CONDITIONS, config.label_depth
        )
        for name, (_, side) in self._crops.items():
            self.discriminators[name] = Discriminator((side, side), channels, config.crop_widths)
        self.discriminators.to(ranks.device)
        self._generator_optimizer = _adam(generator.network, config.learning_rate)
        self._discriminator_optimizer = _adam(self.discriminators, config.learning_rate, _LAZY_RATIO)
        native = ranks.device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        self._bfloat16 = config.precision == "bfloat16" or (config.precision is None and native)

    @property
    def images(self) -> int:
        return self.steps * self.config.batch

    def step(self) -> dict[str, Tensor]:
        """The discriminators learn from a batch of fakes, and then the generator from the same. Returns the losses."""
        indices, seeds = self._draw_batch()
        labels = [self.dataset.labels[index] for index in indices]
        marks = landmarks(self.generator.body, labels)
        real = torch.from_numpy(self.dataset.pictures(indices)).to(self.ranks.device)
        with self._autocast():
            fake, scale_loss = self.generator.draw(self.generator.network, labels, self.config.size, seeds)
        losses = self._train_discriminators(real, fake.detach(), marks) | self._train_generator(fake, scale_loss, marks)
        self.steps += 1
        self._update_average()
        return {name: loss.detach() for name, loss in losses.items()}

    def state(self) -> dict[str, Any]:
        return {"steps": self.steps} | {name: part.state_dict() for name, part in self._stateful().items()}

    def restore(self, state: dict[str, Any]) -> None:
        self.steps = int(state["steps"])
        for name, part in self._stateful().items():
            part.load_state_dict(state[name])

    def _stateful(self) -> dict[str, nn.Module | torch.optim.Optimizer]:
        return {
            "network": self.generator.network,
            "average": self.average,
            "discriminators": self.discriminators,
            "generator_optimizer": self._generator_optimizer,
            "discriminator_optimizer": self._discriminator_optimizer,
        }

    def _draw_batch(self) -> np.ndarray:
        """[2, B] this rank's share of the step's pictures and seeds. It also seeds torch for the step."""
        random = np.random.default_rng([self.config.seed, self.steps])
        torch.manual_seed(int(random.integers(2**63)))
        batch = random.integers([[len(self.dataset)], [MAX_SEED + 1]], size=(2, self.config.batch))
        return batch[:, self.ranks.rank :: self.ranks.count]

    def _train_discriminators(self, real: Tensor, fake: Tensor, marks: Landmarks) -> dict[str, Tensor]:
        self.discriminators.requires_grad_()
        twice = Landmarks(*(np.concatenate([array, array]) for array in marks))
        losses = {}
        for name, logits in self._logits(self._inputs(torch.cat([real, fake]), twice), batches=2).items():
            of_real, of_fake = logits.chunk(2)
            losses[f"discriminator/{name}"] = _logistic_loss(-of_real) + _logistic_loss(of_fake)
        self._descend(self._discriminator_optimizer, _total(losses))
        if self.config.r1 and self.steps % _R1_EVERY == 0:
            losses["regularisers/r1"] = self._r1(self._inputs(real, marks))
            self._descend(self._discriminator_optimizer, losses["regularisers/r1"] * (self.config.r1 / 2 * _R1_EVERY))
        self.discriminators.requires_grad_(False)
        return losses

    def _train_generator(self, fake: Tensor, scale_loss: Tensor, marks: Landmarks) -> dict[str, Tensor]:
        all_logits = self._logits(self._inputs(fake, marks))
        losses = {f"generator/{name}": _logistic_loss(-logits) for name, logits in all_logits.items()}
        self._descend(self._generator_optimizer, _total(losses) + self.config.scale_weight * scale_loss)
        return losses | {"regularisers/scale": scale_loss}

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.ranks.device, torch.bfloat16, self._bfloat16)

    def _inputs(self, pictures: Tensor, marks: Landmarks) -> dict[str, _Input]:
        boxes = pictures.new_tensor(marks.boxes)
        inputs = {"body": _Input(self._over_white(pictures), pictures.new_tensor(marks.conditions))}
        for name, (indices, side) in self._crops.items():
            inputs[name] = _Input(self._over_white(crops(pictures, boxes[:, indices], side)), None)
        return inputs

    def _over_white(self, pictures: Tensor) -> Tensor:
        """RGB from -1 to 1, and the mask if it is wanted."""
        premultiplied, alpha = pictures.split([3, 1], dim=1)
        rgb = 2 * (premultiplied - alpha) + 1
        return torch.cat([rgb, alpha], dim=1) if "mask" in self.config.discriminators else rgb

    def _logits(self, inputs: dict[str, _Input], batches: int = 1) -> dict[str, Tensor]:
        fade_in = self.config.fade_in(self.images)
        with self._autocast():
            return {
                name: self.discriminators[name](pictures, labels, fade_in if name == "body" else 1, batches)
                for name, (pictures, labels) in inputs.items()
            }

    def _r1(self, inputs: dict[str, _Input]) -> Tensor:
        """The squared gradient of the logits at real pictures."""
        pictures = [each.pictures.requires_grad_() for each in inputs.values()]
        totals = [logits.sum() for logits in self._logits(inputs).values()]
        gradients = torch.autograd.grad(totals, pictures, create_graph=True)
        return torch.stack([gradient.square().sum() / len(gradient) for gradient in gradients]).sum()

    def _descend(self, optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
        optimizer.zero_grad()
        loss.backward()
        gradients = [weight.grad for weight in optimizer.param_groups[0]["params"] if weight.grad is not None]
        self.ranks.average([gradient.nan_to_num_(0, _MAX_GRADIENT, -_MAX_GRADIENT) for gradient in gradients])
        optimizer.step()

    @torch.no_grad()
    def _update_average(self) -> None:
        """Moves the average towards the generator, quickly at first. It keeps the noise that it started with."""
        half_life = min(self.config.half_life, _AVERAGE_RAMP * self.images)
        for average, latest in zip(self.average.parameters(), self.generator.network.parameters()):
            average.lerp_(latest, 1 - 0.5 ** (self.config.batch / half_life))
        for name, buffer in self.generator.network.named_buffers():
            if name.endswith("w_avg"):
                self.ranks.average([buffer])
                self.average.get_buffer(name).copy_(buffer)


def _part_crops(config: TrainingConfig) -> dict[str, _Crops]:
    """Hands and feet share a discriminator."""

    def indices(*parts: str) -> list[int]:
        return [index for part in parts if part in config.discriminators for index in PARTS[part]]

    both = {
        "face": _Crops(indices("face"), config.face_side),
        "limbs": _Crops(indices("hands", "feet"), config.limb_side),
    }
    return {name: each for name, each in both.items() if each.indices}


def _adam(network: nn.Module, learning_rate: float, ratio: float = 1.0) -> torch.optim.Adam:
    return torch.optim.Adam(network.parameters(), learning_rate * ratio, (0.0, _ADAM_BETA2**ratio), fused=True)


def _logistic_loss(logits: Tensor) -> Tensor:
    return functional.softplus(logits).mean()


def _total(losses: dict[str, Tensor]) -> Tensor:
    return torch.stack(list(losses.values())).sum()
