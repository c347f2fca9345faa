"""python -m benchmarks [values] [transfers] [builds] [--shaders DIR]"""

import argparse
import importlib

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("parts", nargs="*", default=["values", "transfers", "builds"])
parser.add_argument("--shaders", help="a folder of shaders for the build benchmark")
arguments = parser.parse_args()
for part in arguments.parts:
    importlib.import_module(f"benchmarks.{part}").main(arguments)
