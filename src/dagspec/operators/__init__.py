"""Adapters that aliases point to."""
