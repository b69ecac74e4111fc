# build_addon.py puts the backend's cleanup.py here.
from shellsplat.core.cleanup import scratch as scratch
from shellsplat.core.cleanup import watched as watched
