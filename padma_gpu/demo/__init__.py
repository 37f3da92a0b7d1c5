"""Synthetic video of a warped portrait, for `padma demo` and for tests."""
