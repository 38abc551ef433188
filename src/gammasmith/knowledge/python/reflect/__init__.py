"""Runs inside the analysis interpreter, so it needs only the standard library and imports nothing else of ours."""
