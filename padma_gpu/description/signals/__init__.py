"""Numbers over time: events, resting levels and weighted summaries. Nothing here knows files."""
