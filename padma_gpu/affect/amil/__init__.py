"""AMIL, the PADMA paper's own method."""
