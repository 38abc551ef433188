"""Runs a script and records what Gammapy really did.

This package is copied into the sandbox and runs in the analysis interpreter, which may be older than
ours and lacks Gammasmith: use relative imports only. The record catches mistakes, not malice.
"""
