"""The compiled inner loops. They work in cells, on grids padded with a ring of blocked cells."""

from _bfsdfs_kernels import *  # noqa: F403
