"""What generated modules run on. It needs only numpy, and never imports the generator.

Modules use the names in `interface`, `gpu` and `debug`. The generator uses `errors` and
`packages`, so neither those two nor this file may import numpy.
"""


def unpickle_type(*fields: object) -> object:
    """Pickles of structs from `load` and `loads` name this function."""
    from .interface import load_stored_type

    return load_stored_type("", *fields)
