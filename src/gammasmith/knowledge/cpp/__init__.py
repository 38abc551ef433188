"""Reads C++ libraries: their headers, their examples, and the diagnostics of Clang."""
