"""The names that generated classes and functions already have.

A shader's name that is among them gains an underscore. Committed bindings run on later
runtimes, so a runtime that gives its classes any other legal WGSL name could clash
with a member or a variable. Start a new private name with two underscores instead.
`tests/emit/test_names.py` holds these sets to the real classes.
"""

OF_STANDARD_LIBRARY = frozenset(
    {
        "_HAS_DEFAULT_FACTORY",
        "_abstract_",
        "_align_",
        "_anonymous_",
        "_b_base_",
        "_fields_",
        "_is_protocol",
        "_layout_",
        "_objects",
        "_pack_",
        "_swappedbytes_",
    }
)
"""ctypes, dataclasses and typing give these a meaning."""

ON_STRUCTS = OF_STANDARD_LIBRARY | {
    "_call",
    "_elements",
    "_peers",
    "_pick",
    "_plain_class",
    "_raw",
    "_repr_html_",
    "_taken",
    "_unwrap",
    "copy",
    "ctype",
    "dtype",
    "from_buffer",
    "from_columns",
    "from_items",
    "layout",
    "pack",
    "pack_into",
    "raw",
    "to_columns",
    "unpack",
    "zeros",
}
"""What a member cannot be called."""

ON_GROUPS = frozenset(
    {
        "_bound",
        "_commands",
        "_give",
        "_index",
        "_raw",
        "_realized",
        "_replace",
        "_required",
        "_set",
        "_variables",
        "_whole",
        "_whole_layouts",
        "device",
        "encoder",
        "raw",
        "render_raw",
        "replace",
        "set",
        "threads",
        "workgroups",
    }
)
"""What a variable cannot be called. A dynamic variable is also a keyword of `run`."""

ON_PIPELINES = frozenset(
    {
        "buffers",
        "depth_stencil",
        "device",
        "fragment",
        "groups",
        "label",
        "multisample",
        "options",
        "primitive",
        "render_pipeline",
        "targets",
        "vertex",
    }
)
"""What an override cannot be called."""

ON_RENDER_PIPELINES = ON_PIPELINES | {"depth"}
"""The same, beside a vertex stage. Elsewhere, `depth` is common for a volume's size."""

KEYWORDS_OF = {
    "set": (),
    "run": ("indirect",),
    "record": ("indirect",),
    "draw": (
        "vertices",
        "indices",
        "index_format",
        "count",
        "instances",
        "base_vertex",
        "indirect",
        "draws",
    ),
}
"""A variable may have one of these names, but its keyword then gains an underscore."""
