import argparse
import os
import tempfile
from importlib import import_module
from pathlib import Path

SECTIONS = ("scaling", "avatars", "addon", "commands", "memory", "crowds", "training", "gpu")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description="Prints ours, the baseline, and the ratio."
    )
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument(
        "--blender", metavar="PYTHON", help="an interpreter with bpy 5.3, for the rows that need Blender"
    )
    options = parser.parse_args()
    for section in options.only:
        print(f"\n{section}")
        with tempfile.TemporaryDirectory() as folder:
            blender = options.blender and os.path.abspath(options.blender)  # noqa: PTH100  # a link must stay one
            import_module(f"benchmarks.{section}").measure(Path(folder), blender)


if __name__ == "__main__":
    main()
