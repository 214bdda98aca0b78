"""The sample video and site file of `yardwatch demo`."""
