# build_addon.py puts the backend's sequences.py here.
from shellsplat.core.sequences import numbered as numbered
