"""The GPU's engine, in two halves that a channel joins.

The owner (`owner`, `rounds`, `lanes`, `textures`) holds the device, and knows nothing of tracking.
Each decoder (`engine`, `scripts`, `line`) runs the rules of tracking, and never imports torch.
For FAN on a CPU, the same code runs with the CPU as its device.
"""
