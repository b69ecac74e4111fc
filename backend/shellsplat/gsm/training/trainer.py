"""One step of the game between the generator and its discriminators."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from shellsplat.gsm.dataset import Dataset
from shellsplat.gsm.training.config import Recipe
from shellsplat.gsm.training.discriminator import Discriminator
from shellsplat.gsm.training.generators import Student
from shellsplat.gsm.training.landmarks import CONDITIONS, PARTS, Landmarks, crops, landmarks
from shellsplat.gsm.training.ranks import Peers

_R1_EVERY = 16  # steps
_WATCHED = {"face": ["face"], "limbs": ["hands", "feet"]}  # the parts that each further discriminator sees
Shown = dict[str, tuple[Tensor, Tensor | None]]  # for each discriminator, its pictures and their labels


class Trainer:
    """A step's randomness follows from its number, so the weights and optimisers are all the state that there is."""

    def __init__(self, student: Student, dataset: Dataset, recipe: Recipe, peers: Peers) -> None:
        self.student, self.dataset, self.recipe, self.peers, self.steps = student, dataset, recipe, peers, 0
        self.average = copy.deepcopy(student.network).requires_grad_(False)
        self.crops = {
            name: [crop for part in parts if part in recipe.discriminators for crop in PARTS[part]]
            for name, parts in _WATCHED.items()
        }
        channels = 4 if "mask" in recipe.discriminators else 3
        self.critics = nn.ModuleDict(
            {"body": Discriminator(recipe.size, channels, recipe.critic_widths, CONDITIONS, recipe.label_depth)}
        )
        for name, side in zip(self.crops, recipe.crops):
            if self.crops[name]:
                self.critics[name] = Discriminator((side, side), channels, recipe.crop_widths, 0, 0)
        self.critics.to(peers.device)
        lazy, taught = _R1_EVERY / (_R1_EVERY + 1), [own for own in student.network.parameters() if own.requires_grad]
        self.optimizers = {
            "generator": torch.optim.Adam(taught, recipe.rate, (0.0, 0.99), fused=True),
            "critics": torch.optim.Adam(self.critics.parameters(), recipe.rate * lazy, (0.0, 0.99**lazy), fused=True),
        }
        fast = peers.device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        self.halved = recipe.precision == "bfloat16" or (recipe.precision is None and fast)

    @property
    def images(self) -> int:
        return self.steps * self.recipe.batch

    def step(self) -> dict[str, Tensor]:
        """Returns what is worth plotting."""
        recipe, peers, grown = self.recipe, self.peers, self.recipe.grown(self.images)
        random = np.random.default_rng([recipe.seed, self.steps])
        torch.manual_seed(int(random.integers(2**63)))
        drawn = random.integers([[len(self.dataset)], [2**32]], size=(2, recipe.batch))
        indices, seeds = drawn[:, peers.rank :: peers.count]
        labels = [self.dataset.labels[index] for index in indices]
        marks, real = landmarks(self.student.body, labels), torch.from_numpy(self.dataset.pictures(indices))
        real = real.to(peers.device)
        with self._precision():
            fake, penalty = self.student.draw(self.student.network, labels, recipe.size, seeds)

        # The discriminators learn from the fakes first, and the generator then from their new verdicts on the same.
        self.critics.requires_grad_()
        both = self._shown(torch.cat([real, fake.detach()]), Landmarks(*(np.concatenate([own, own]) for own in marks)))
        verdicts = {name: scores.chunk(2) for name, scores in self._scores(both, grown, 2).items()}
        curves = {f"discriminator/{name}": _loss(-reals) + _loss(fakes) for name, (reals, fakes) in verdicts.items()}
        self._descend("critics", sum(curves.values()))
        if recipe.r1 and self.steps % _R1_EVERY == 0:
            curves["regularisers/r1"] = self._r1(self._shown(real, marks), grown)
            self._descend("critics", curves["regularisers/r1"] * (recipe.r1 / 2 * _R1_EVERY))
        self.critics.requires_grad_(False)
        losses = {
            f"generator/{name}": _loss(-scores)
            for name, scores in self._scores(self._shown(fake, marks), grown).items()
        }
        self._descend("generator", sum(losses.values()) + recipe.scale_weight * penalty)

        self.steps += 1
        self._follow()
        return {name: value.detach() for name, value in (curves | losses | {"regularisers/scale": penalty}).items()}

    def state(self) -> dict[str, Any]:
        return {"steps": self.steps} | {name: part.state_dict() for name, part in self._parts().items()}

    def restore(self, state: Any) -> None:
        self.steps = int(state["steps"])
        for name, part in self._parts().items():
            part.load_state_dict(state[name])

    def _parts(self) -> dict[str, Any]:
        networks = {"network": self.student.network, "average": self.average, "discriminators": self.critics}
        return networks | self.optimizers

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.peers.device, torch.bfloat16, self.halved)

    def _shown(self, pictures: Tensor, marks: Landmarks) -> Shown:
        conditions, boxes = (pictures.new_tensor(own) for own in marks)
        shown: Shown = {"body": (pictures, conditions)}
        for name, side in zip(self.crops, self.recipe.crops):
            if name in self.critics:
                shown[name] = crops(pictures, boxes[:, self.crops[name]], side), None
        return {name: (self._over_white(own), labels) for name, (own, labels) in shown.items()}

    def _over_white(self, pictures: Tensor) -> Tensor:
        """RGB from -1 to 1, and the mask if it is wanted."""
        rgb, alpha = pictures.split([3, 1], dim=1)
        return torch.cat([2 * (rgb - alpha) + 1, *[alpha] * ("mask" in self.recipe.discriminators)], dim=1)

    def _scores(self, shown: Shown, grown: float, batches: int = 1) -> dict[str, Tensor]:
        with self._precision():
            return {
                name: self.critics[name](*own, grown if name == "body" else 1, batches) for name, own in shown.items()
            }

    def _r1(self, shown: Shown, grown: float) -> Tensor:
        inputs = [pictures.requires_grad_() for pictures, _ in shown.values()]
        slopes = torch.autograd.grad(
            [own.sum() for own in self._scores(shown, grown).values()], inputs, create_graph=True
        )
        return torch.stack([slope.square().sum() / len(slope) for slope in slopes]).sum()

    def _descend(self, name: str, loss: Any) -> None:
        optimizer = self.optimizers[name]
        optimizer.zero_grad()
        loss.backward()
        weights = optimizer.param_groups[0]["params"]
        gradients = [own.grad.nan_to_num_(0, 1e5, -1e5) for own in weights if own.grad is not None]
        self.peers.average(gradients)
        optimizer.step()

    @torch.no_grad()
    def _follow(self) -> None:
        """Moves the average towards the generator, quickly at first. It keeps the noise that it started with."""
        half_life = min(self.recipe.half_life, 0.05 * self.images)
        for own, latest in zip(self.average.parameters(), self.student.network.parameters()):
            own.lerp_(latest, 1 - 0.5 ** (self.recipe.batch / half_life))
        for name, mean in self.student.network.named_buffers():
            if name.endswith("w_avg"):
                self.peers.average([mean])
                self.average.get_buffer(name).copy_(mean)


def _loss(scores: Tensor) -> Tensor:
    return functional.softplus(scores).mean()
