"""Where lark keeps its parser tables, and Jinja its compiled templates.

Both hold code. So they lie with this package's bytecode, and not in a shared temporary
folder: whoever could tamper with them could as well edit the package.
"""

import contextlib
import os
from importlib.util import cache_from_source


def cache_folder() -> str:
    """It may be missing or unwritable, which must only cost time."""
    folder = os.path.dirname(cache_from_source(__file__))
    with contextlib.suppress(OSError):
        os.makedirs(folder, exist_ok=True)
    return folder
