"""The CPU runtime: the torch networks, lowered to instructions that numba runs."""
