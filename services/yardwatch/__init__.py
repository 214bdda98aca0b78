"""Yardwatch: one incident per real hazard, from the cameras of ports, ships and factories."""
