"""The layers of an avatar. Each slot holds at most one piece."""

from shellsplat.core.errors import ShellsplatError

# From the inside out. A Gaussian's layer label is its slot's place here, so new slots are stored by name.
SLOTS = (
    "skin", "eyes", "brows", "lashes", "socks", "shoes", "bottom", "top", "dress", "coat", "beard", "glasses",
    "hair", "hat",
)  # fmt: skip
BODY = ("skin", "eyes", "brows", "lashes", "beard")
CLOTHES = ("socks", "shoes", "bottom", "top", "dress", "coat")
HAIRS = ("brows", "lashes", "beard", "hair")
REQUIRED = ("skin", "eyes", "bottom", "top", "shoes")  # what every avatar has, so that it is always clothed

REGIONS = {
    "upper": ("top", "dress", "coat"),
    "lower": ("bottom",),
    "shoes": ("shoes", "socks"),
    "hair": ("hair",),
    "accessories": ("hat", "glasses"),
    "outfit": CLOTHES,
    "head": ("hair", "hat", "glasses", "beard"),
    "body": BODY,
}


def check_slot(slot: str) -> str:
    if slot not in SLOTS:
        raise ShellsplatError(f"there is no slot named {slot!r}; choose from {', '.join(SLOTS)}")
    return slot


def slots_of(region: str) -> tuple[str, ...]:
    """The slots of a region. A slot's own name stands for it alone, unless a region has that name."""
    if region in REGIONS:
        return REGIONS[region]
    if region not in SLOTS:
        raise ShellsplatError(
            f"there is no region named {region!r}; choose from {', '.join({**REGIONS, **dict.fromkeys(SLOTS)})}"
        )
    return (region,)
