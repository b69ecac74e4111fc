# build_addon.py puts the backend's crowd/defaults.py here.
from shellsplat.crowd.defaults import MOTION_WEIGHTS as MOTION_WEIGHTS
