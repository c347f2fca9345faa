"""python -m benchmarks [builds] [values] [commands] [draws] [solver] [transfers] ..."""

import argparse
import importlib

parser = argparse.ArgumentParser(prog="python -m benchmarks")
# Builds go first: a child's peak memory starts from that of its parent.
parser.add_argument(
    "parts",
    nargs="*",
    default=[
        "builds",
        "values",
        "commands",
        "loops",
        "draws",
        "solver",
        "workgroups",
        "transfers",
        "textures",
        "debugging",
    ],
)
parser.add_argument("--shaders", help="a folder of shaders for the build benchmark")
arguments = parser.parse_args()
for part in arguments.parts:
    importlib.import_module(f"benchmarks.{part}").main(arguments)
