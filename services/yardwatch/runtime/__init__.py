"""Plumbing that every service needs: files, settings, logs and queues."""
