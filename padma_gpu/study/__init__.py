"""From the rows of a table, and their tracks, to segments."""
