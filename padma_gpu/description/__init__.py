"""`padma describe`: measures and events, summarised with no labels and no model."""
