"""`python -m precompute`, installed as `srm-precompute`."""

import atexit
import gc
import sys

from precompute.cli import make_app
from srm_core.cli import running


def main() -> None:
    # Python's last search for garbage, among all that was imported, is an eighth of a small run.
    atexit.register(gc.freeze)
    running.run(make_app(*sys.argv[1:2]), sys.argv[1:])


if __name__ == "__main__":
    main()
