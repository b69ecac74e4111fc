"""How each material is baked."""

from dataclasses import dataclass

from shellsplat.avatar.slots import Material


@dataclass(frozen=True)
class Treatment:
    translucent: bool = False  # otherwise alpha only cuts out
    least_alpha: float = 0.4
    least_share: float = 0.1  # of its cell, that a cluster must cover to get a Gaussian
    two_sided: bool = True  # whether its normals may point inwards
    bounce: float = 0.13  # the share of light that reaches even the deepest crease
    coarsest_shadow: float = 0.002  # metres, a pixel of the depth maps


_TRANSLUCENT = Treatment(translucent=True, least_alpha=0.04, least_share=0.05)
TREATMENTS = {
    Material.SKIN: Treatment(least_share=0.05, two_sided=False, bounce=0.1, coarsest_shadow=0.0012),
    Material.EYE: Treatment(two_sided=False, bounce=0.22),
    Material.HAIR: _TRANSLUCENT,
    Material.FABRIC: Treatment(),
    Material.GLASS: _TRANSLUCENT,
}
