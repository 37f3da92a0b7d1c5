"""The face networks on a CPU: a small runtime in numba, and the engine that drives it."""
