"""The blocks of figures in the docs. Each is a function of the results, named like its block."""
