"""ROOT macros: written by a model, run in batch mode, and judged by what ROOT really did."""
