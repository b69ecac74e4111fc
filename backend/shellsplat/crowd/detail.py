"""Which level of detail a character needs for its height on screen."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.files import PathLike, read_json, reading
from shellsplat.core.validation import check_version
from shellsplat.core.writing import write_bytes

VERSION = 1
FULL = 0  # the level that is not merged; level L above it has COUNTS[L - 1] Gaussians
COUNTS = (50_000, 25_000, 12_000, 6_000, 3_000, 1_500, 750, 380, 190, 95)
LEVELS = 1 + len(COUNTS)
_LARGEST = 1e8  # count or height in a file
_GROWTH = 0.6  # beyond the known thresholds, the height that a level serves goes as this power of its count


class _Header(msgspec.Struct):
    format_version: object = None


class _File(_Header, kw_only=True):
    source: str = ""
    pixels: dict[int, float]


@dataclass(frozen=True)
class Thresholds:
    """Counts of Gaussians, each with the height in pixels up to which it passes for full detail."""

    pixels: tuple[tuple[int, float], ...] = ((750, 46.0), (3_000, 80.0), (12_000, 240.0), (50_000, 560.0))

    def heights(self) -> Array:
        """The height in pixels up to which each of COUNTS serves."""
        counts, heights = np.log(sorted(self.pixels)).T
        wanted = np.log(COUNTS)
        beyond = wanted - wanted.clip(counts[0], counts[-1])
        return np.exp(np.interp(wanted, counts, np.maximum.accumulate(heights)) + _GROWTH * beyond)

    def levels(self, heights: Array) -> Array:
        """The coarsest level that serves each height in pixels."""
        return (heights[:, None] <= self.heights()).sum(axis=1)

    def save(self, path: PathLike, source: str) -> None:
        if Path(path).exists():
            with reading(path, "level-of-detail thresholds, so it will not be replaced"):
                read_json(path, _File)
        content = _File(VERSION, source=source, pixels={int(count): float(height) for count, height in self.pixels})
        write_bytes(path, msgspec.json.format(msgspec.json.encode(content), indent=1))

    @classmethod
    def load(cls, path: PathLike) -> "Thresholds":
        with reading(path, "level-of-detail thresholds"):
            check_version(read_json(path, _Header).format_version, VERSION)
            pixels = tuple(read_json(path, _File).pixels.items())
            if not pixels or not all(0 < value < _LARGEST for pair in pixels for value in pair):
                raise ValueError("it needs positive counts, each with a positive height in pixels")
            return cls(pixels)
