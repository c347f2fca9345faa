"""Write the package for a new interface number: `python write.py`, in this folder."""

import codegen
from codegen.runtime.packages import INTERFACE

if __name__ == "__main__":
    debug = {"files": "work.wgsl", "module": "checked", "debug": True}
    output = f"interface{INTERFACE}"
    codegen.generate("shaders", output, exclude="cells.wgsl", shaders=[debug])
