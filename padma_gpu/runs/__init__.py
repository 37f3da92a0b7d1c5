"""What every command shares: its run, its output folder, and the record of that folder."""
