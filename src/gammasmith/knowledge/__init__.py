"""Grounding in an installed library: its graph, its examples, and what to read after a failure."""

from gammasmith.knowledge.library import Library
from gammasmith.knowledge.python.opening import lookup, open_library
from gammasmith.knowledge.results import Context, Diagnosis, Lookup, Mismatch

__all__ = ["Context", "Diagnosis", "Library", "Lookup", "Mismatch", "lookup", "open_library"]
