"""The `srm-lab` command, and what `srm-precompute` shares with it."""

import sys


def main() -> None:
    # Imported here, so that precompute can use this package without loading the charts.
    from srm_core.cli import commands, running

    running.run(commands.app, sys.argv[1:])
