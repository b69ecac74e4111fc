"""The settings of an adversarial run."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from shellsplat.avatar.model import MAX_SEED
from shellsplat.core.errors import ShellsplatError
from shellsplat.gsm.anchoring import ANCHORINGS, BOX_PLANES, Anchoring
from shellsplat.gsm.network import CHANNELS, Config

DISCRIMINATORS = ("mask", "face", "hands", "feet")
_SIDES = (16, 32, 64, 128, 256, 512, 1024, 2048)
_RANGES = {
    "shells": (1, 32), "gaussians": (256, 2_000_000), "batch": (1, 4096), "images": (1, 10**10),
    "grow_from": (0, 10**10), "grow_over": (0, 10**10), "r1": (0, 10**4), "seed": (0, MAX_SEED),
}  # fmt: skip


class Widths(NamedTuple):
    """A discriminator's layer has `base` channels divided by its side, up to `most`."""

    base: int = 32768
    most: int = 512


@dataclass(frozen=True)
class TrainingConfig:
    """The defaults are the paper's."""

    backbone: Config = field(default_factory=Config)  # the network, but for its shells and heads
    shells: int = 8
    gaussians: int = 100_000
    anchoring: Anchoring = "triangles"
    reach: float = 0.08  # metres from the skin to the outermost shell
    folded: bool = False  # whether the default body's two sides share their texels

    discriminators: tuple[str, ...] = DISCRIMINATORS
    body_widths: Widths = field(default_factory=Widths)
    crop_widths: Widths = field(default_factory=Widths)
    label_depth: int = 8
    face_side: int = 128  # of the crops, in pixels
    limb_side: int = 128

    size: tuple[int, int] = (512, 512)
    images: int = 10_000_000
    grow_from: int = 6_000_000
    grow_over: int = 1_000_000
    batch: int = 32
    learning_rate: float = 0.002
    r1: float = 10.0
    scale_weight: float = 0.1
    half_life: int = 10_000  # images, of the moving average of the weights
    precision: str | None = None
    seed: int = 0
    sheet_every: int = 100_000  # images

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            if not least <= getattr(self, name) <= most:
                raise ShellsplatError(f"{name} runs from {least} to {most:,}, so it cannot be {getattr(self, name)}")
        if any(side not in _SIDES for side in self.size):
            raise ShellsplatError("training needs sides that are powers of two from 16 to 2048, such as 64x128")
        if self.anchoring not in ANCHORINGS or not set(self.discriminators) <= set(DISCRIMINATORS):
            raise ShellsplatError(
                f"anchorings are {', '.join(ANCHORINGS)}; discriminators, {', '.join(DISCRIMINATORS)}"
            )

    @property
    def network(self) -> Config:
        """The backbone, with the shells and heads that the anchoring needs."""
        shells = {"offsets": 1, "box": len(BOX_PLANES)}.get(self.anchoring, self.shells)
        last_head = "offsets" if self.anchoring == "offsets" else "quats"
        return replace(self.backbone, shells=shells, heads=list(CHANNELS).index(last_head) + 1)

    def fade_in(self, images: int) -> float:
        """How far the full size has faded in, from 0 to 1. At 0, the discriminator sees half of it."""
        return min(max((images - self.grow_from + 1) / (self.grow_over + 1), 0), 1)


PRESETS = {
    "paper": TrainingConfig(),
    "small": TrainingConfig(
        Config(resolution=64, z_size=64, w_size=64, label_size=0, channel_base=1536, channel_max=64, features=16),
        shells=2, gaussians=16_000, anchoring="offsets", reach=0.02, folded=True,
        body_widths=Widths(1024, 64), crop_widths=Widths(256, 32), label_depth=2, face_side=32, limb_side=16,
        size=(64, 128), images=36_000, grow_from=12_000, grow_over=4_000, batch=8,
        learning_rate=0.003, r1=3.0, scale_weight=0.02, half_life=4_000, sheet_every=4_000,
    ),
}  # fmt: skip
