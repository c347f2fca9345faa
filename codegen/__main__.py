"""The process behind `wgsl-codegen` and `python -m codegen`."""

import gc
import sys


def main() -> int:
    # Imports make no garbage, and looking for some takes a twentieth of a quick build.
    gc.disable()
    from . import cli

    gc.freeze()
    gc.enable()
    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
