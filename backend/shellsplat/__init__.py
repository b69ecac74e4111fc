"""Clothed, posable 3D Gaussian humans. docs/api.md describes the public names, and __init__.pyi lists them.

They are imported on first use, so that the command line starts at once and loads torch only if it needs it.
"""

import lazy_loader

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
