"""Tracks to events, by the site's rules."""
