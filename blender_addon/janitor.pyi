# build_addon.py puts the backend's janitor.py here.
from shellsplat.janitor import scratch as scratch
from shellsplat.janitor import watched as watched
