"""Lends the checkout's compiled kernels to an installed copy, which would take a minute to compile its own."""

from pathlib import Path

_BACKEND = Path(__file__).parents[1] / "backend"


def compiled_kernels():
    """Each file, and its place under site-packages. One that was compiled from other source text is never loaded."""
    return [(path, path.relative_to(_BACKEND)) for path in _BACKEND.glob("**/__pycache__/*.nb[ci]")]
