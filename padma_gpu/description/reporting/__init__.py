"""Condensing a description into what its report and its JSON file show."""
