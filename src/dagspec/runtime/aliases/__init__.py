"""Aliases against the operators that are installed: drafting and verifying."""
