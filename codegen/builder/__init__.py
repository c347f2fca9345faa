"""From files on disk to a package on disk."""
