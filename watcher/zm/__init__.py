"""One memory for every coding agent you use."""

NAME = "zero-memory"
__version__ = "0.3.0"
