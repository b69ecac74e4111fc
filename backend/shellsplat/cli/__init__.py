"""The command line. The parser imports nothing heavy, so that help and usage errors are instant."""

import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from shellsplat.cli.parser import build_parser
from shellsplat.core.errors import ShellsplatError


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a terminated run removes its partial files
    module, name = options.run.split(":")
    try:
        getattr(import_module(f"shellsplat.cli.{module}"), name)(options)
    except (ShellsplatError, OSError, MemoryError) as error:
        print(f"shellsplat: {' '.join(str(error).split()) or 'out of memory'}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
