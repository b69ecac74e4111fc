"""`shellsplat crowd`."""

from argparse import Namespace

from tqdm import tqdm

from shellsplat.cli.progress import counted
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.sequences import is_sequence, numbered
from shellsplat.core.writing import check_writable
from shellsplat.crowd.defaults import MOTION_WEIGHTS
from shellsplat.crowd.detail import Thresholds
from shellsplat.crowd.making import make_crowd
from shellsplat.crowd.shots import write_crowd
from shellsplat.formats import images, video
from shellsplat.loading import load_avatar
from shellsplat.motion.motion import check_frames
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.devices import choose

_DEFAULT_FRAMES = 100  # of a video or a numbered sequence


def crowd(options: Namespace) -> None:
    # Everything that can be refused is, before minutes go into templates.
    suffixes = video.SUFFIXES + images.SUFFIXES
    if options.output.suffix.lower() not in suffixes:
        raise ShellsplatError(f"cannot write {options.output}: its name must end in {', '.join(suffixes)}")
    frames = range(options.start, options.start + check_frames(_frame_count(options)))
    check_writable(numbered(options.output, frames[0]))
    Camera.look_at((0, -1, 0), (0, 0, 0), options.size)
    device = choose(options.device).name
    thresholds = Thresholds.load(options.thresholds) if options.thresholds else Thresholds()

    with tqdm(desc="Preparing templates", total=100, unit="%", delay=1) as bar:
        people = make_crowd(
            options.count,
            options.seed,
            spacing=options.spacing,
            templates=options.templates,
            motions=dict(options.motion) or MOTION_WEIGHTS,
            model=options.model,
            avatars=[load_avatar(path) for path in options.avatar],
            progress=lambda share: bar.update(round(100 * share) - bar.n),
        )
    settings = {"quality": options.quality, "thresholds": thresholds, "device": device, "credits": options.credits}
    written = write_crowd(options.output, people, frames, options.fps, options.size, **settings)
    list(counted(written, len(frames), "Rendering"))


def _frame_count(options: Namespace) -> int:
    if options.frames is not None:
        return options.frames
    return _DEFAULT_FRAMES if video.is_video(options.output) or is_sequence(options.output) else 1
