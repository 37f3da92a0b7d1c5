"""The commands that learn, test and apply models of affect, and the steps that they share."""
