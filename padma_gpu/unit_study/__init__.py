"""The commands of `padma au`, and the steps that they share."""
