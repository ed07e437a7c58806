"""Checking Jinja."""
