"""Bounds on input, far above real use, that keep time and memory in check."""

FILE_SIZE = 8 << 20
"""Characters in one file, and in one shader with its imports."""
TOKENS = 250_000
"""In one declaration; a function's body counts as one."""
BRACKET_DEPTH = 64
TYPE_DEPTH = 48
"""Structs and arrays inside each other. numpy allows 64 dimensions."""
IMPORT_DEPTH = 64
TYPE_SIZE = (1 << 31) - 1
"""Bytes. No numpy dtype is larger."""
MEMBERS = 16383
CONSTANT_SIZE = 1 << 16
"""Bytes of one constant. A larger one is left out."""
ALL_CONSTANTS_SIZE = 1 << 18
"""Bytes of one shader's array and struct constants."""
ERRORS = 50
"""Reported for one shader."""
