"""Random numbers that depend on a seed and a name, and on nothing else.

They come from a hash, not a stream, so no draw changes when others are added, removed or reordered.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import blake2b
from statistics import NormalDist

_BITS = 48
_NORMAL = NormalDist()
_LEAST_TEMPERATURE = 1e-3  # which still breaks ties at random


@dataclass(frozen=True)
class Draws:
    seed: int
    scope: str = ""

    def within(self, name: str) -> "Draws":
        """Draws that are independent of these, even under the same names."""
        return Draws(self.seed, f"{self.scope}/{name}")

    def uniform(self, name: str, low: float = 0, high: float = 1) -> float:
        """Strictly between the two."""
        digest = blake2b(f"{self.seed}{self.scope}/{name}".encode(errors="replace"), digest_size=_BITS // 8).digest()
        return low + (high - low) * (int.from_bytes(digest) + 0.5) / 2**_BITS

    def normal(self, name: str) -> float:
        return _NORMAL.inv_cdf(self.uniform(name))

    def ranked(self, odds: Mapping[str, float], temperature: float = 1) -> list[str]:
        """Names in a random order, by the Gumbel-max trick. Their odds must be positive.

        At a temperature of 1, each comes first in proportion to its odds; at 0, the likeliest does. Adding a name
        leaves the others in their order.
        """
        temperature = max(temperature, _LEAST_TEMPERATURE)

        def score(name: str) -> float:
            return math.log(odds[name]) - temperature * math.log(-math.log(self.uniform(name)))

        return sorted(odds, key=score, reverse=True)
