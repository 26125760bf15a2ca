"""Threads, progress, memory and warnings: how a call runs."""
