"""The processes that decode and track, and what feeds and watches them."""
