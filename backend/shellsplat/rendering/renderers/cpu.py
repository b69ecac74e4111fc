"""The threaded CPU rasteriser. Its stages are in projection.py, binning.py and compositing.py."""

import math
import threading
from collections.abc import Sequence

import numpy as np

from shellsplat.avatar.dressing import Dressed
from shellsplat.body.pose import Pose
from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.kernels import THREADS, in_parallel
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.frame import Frame
from shellsplat.rendering.instances import Instances, SkinnedGaussians
from shellsplat.rendering.renderers.binning import TILE, bin_splats
from shellsplat.rendering.renderers.compositing import TileLists, composite_tiles
from shellsplat.rendering.renderers.projection import BOX_WIDTH, SPLAT_WIDTH, camera_uniforms, instance_arrays, project

_NO_KEYS = np.empty(0, np.int64)
_SPARE_ROWS = 1_000_000  # that a scratch buffer may keep, beyond four times what is needed
_buffers = threading.local()


def rasterize(gaussians: Gaussians, camera: Camera, antialiased: bool = True) -> Frame:
    return draw([Instances(SkinnedGaussians(gaussians))], camera, antialiased)


def draw_avatar(dressed: Dressed, pose: Pose, camera: Camera, antialiased: bool = True) -> Frame:
    return rasterize(dressed.posed_for_drawing(pose), camera, antialiased)


def draw(scene: Sequence[Instances], camera: Camera, antialiased: bool = True) -> Frame:
    width, height = camera.size
    tiles_across = math.ceil(width / TILE)
    tiles_down = math.ceil(height / TILE)
    uniforms = camera_uniforms(camera, antialiased)
    sources = [instance_arrays(instances) for instances in scene]
    bounds = np.cumsum([0, *(source.gaussian_count * len(source.tables) for source in sources)]).tolist()
    splats = _reused("splats", bounds[-1], SPLAT_WIDTH, np.float32)
    boxes = _reused("boxes", bounds[-1], BOX_WIDTH, np.int16)

    # Each thread takes a share of the Gaussians, and packs those in view at the start of the same rows of `splats`.
    shares = [bounds[-1] * thread // THREADS for thread in range(THREADS + 1)]
    ends = shares[:-1]
    counts = np.zeros((THREADS, tiles_across * tiles_down), np.int64)

    def project_and_count(thread: int, _: int) -> None:
        for source, first, last in zip(sources, bounds, bounds[1:]):
            start = max(shares[thread], first)
            stop = min(shares[thread + 1], last)
            if start < stop:
                ends[thread] = project(start - first, stop - first, source, uniforms, splats, boxes, ends[thread])
        bin_splats(shares[thread], ends[thread], splats, boxes, tiles_across, counts[thread], _NO_KEYS)

    in_parallel(project_and_count, THREADS)

    # In a tile's list, each thread's keys follow those of the thread before.
    lengths = counts.sum(axis=0)
    keys = _reused("keys", lengths.sum(), 1, np.int64).ravel()
    lists = TileLists(tiles_across, lengths.cumsum() - lengths, lengths, keys)
    cursors = lists.starts + counts.cumsum(axis=0) - counts

    def write_keys(thread: int, _: int) -> None:
        bin_splats(shares[thread], ends[thread], splats, boxes, tiles_across, cursors[thread], keys)

    in_parallel(write_keys, THREADS)

    # Dealing the busiest tiles out in turn gives each thread about the same work.
    busiest = np.argsort(-lengths)[: np.count_nonzero(lengths)]
    tiles = np.concatenate([busiest[thread::THREADS] for thread in reversed(range(THREADS))])
    frame = Frame(np.zeros((height, width, 4), np.float32), np.zeros((height, width), np.float32))
    in_parallel(composite_tiles, len(tiles), tiles, lists, splats, boxes, frame.rgba, frame.depth)
    return frame


def _reused(name: str, rows: int, columns: int, dtype: type) -> Array:
    """Scratch space that outlives the frame, since fresh pages cost as much as the projection that fills them."""
    buffer = getattr(_buffers, name, None)
    if buffer is None or not rows <= len(buffer) <= 4 * rows + _SPARE_ROWS:
        buffer = np.empty((rows + rows // 8, columns), dtype)
        setattr(_buffers, name, buffer)
    return buffer[:rows]
