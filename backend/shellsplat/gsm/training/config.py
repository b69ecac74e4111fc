"""The settings of an adversarial run."""

from dataclasses import dataclass, field, replace

from shellsplat.core.errors import ShellsplatError
from shellsplat.gsm.anchoring import ANCHORINGS
from shellsplat.gsm.network import Config

DISCRIMINATORS = ("mask", "face", "hands", "feet")
_RANGES = {
    "shells": (1, 32), "gaussians": (256, 2_000_000), "batch": (1, 4096), "images": (1, 10**10),
    "grow_from": (0, 10**10), "grow_over": (0, 10**10), "r1": (0, 10**4), "seed": (0, 2**32 - 1),
}  # fmt: skip


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's."""

    network: Config = field(default_factory=Config)  # but for its shells and heads, which follow from the next three
    shells: int = 8
    gaussians: int = 100_000
    anchoring: str = "triangles"
    reach: float = 0.08  # metres from the skin to the outermost shell
    folded: bool = False  # whether the default body's two sides share their texels

    discriminators: tuple[str, ...] = DISCRIMINATORS
    critic_widths: tuple[int, int] = (32768, 512)  # channels times a layer's side, and the most channels
    crop_widths: tuple[int, int] = (32768, 512)
    label_depth: int = 8
    crops: tuple[int, int] = (128, 128)  # the side of faces, and of hands and feet

    size: tuple[int, int] = (512, 512)
    images: int = 10_000_000
    grow_from: int = 6_000_000
    grow_over: int = 1_000_000
    batch: int = 32
    rate: float = 0.002
    r1: float = 10.0
    scale_weight: float = 0.1
    half_life: int = 10_000  # images, of the average of the weights
    precision: str | None = None
    seed: int = 0
    sheet_every: int = 100_000  # images

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            if not least <= getattr(self, name) <= most:
                raise ShellsplatError(f"{name} runs from {least} to {most:,}, so it cannot be {getattr(self, name)}")
        if any(side not in (16 << step for step in range(8)) for side in self.size):
            raise ShellsplatError("training needs sides that are powers of two from 16 to 2048, such as 64x128")
        if self.anchoring not in ANCHORINGS or not set(self.discriminators) <= set(DISCRIMINATORS):
            raise ShellsplatError(
                f"anchorings are {', '.join(ANCHORINGS)}; discriminators, {', '.join(DISCRIMINATORS)}"
            )

    @property
    def config(self) -> Config:
        shells = {"offsets": 1, "box": 3}.get(self.anchoring, self.shells)
        return replace(self.network, shells=shells, heads=5 if self.anchoring == "offsets" else 4)

    def grown(self, images: int) -> float:
        """How far the full size has faded in. At 0, the discriminator sees half of it."""
        return min(max((images - self.grow_from + 1) / (self.grow_over + 1), 0), 1)


PRESETS = {
    "paper": Recipe(),
    "small": Recipe(
        Config(resolution=64, z_size=64, w_size=64, label_size=0, channel_base=1536, channel_max=64, features=16),
        shells=2, gaussians=16_000, anchoring="offsets", reach=0.02, folded=True,
        critic_widths=(1024, 64), crop_widths=(256, 32), label_depth=2, crops=(32, 16),
        size=(64, 128), images=36_000, grow_from=12_000, grow_over=4_000, batch=8,
        rate=0.003, r1=3.0, scale_weight=0.02, half_life=4_000, sheet_every=4_000,
    ),
}  # fmt: skip
