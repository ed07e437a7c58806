"""YAML with positions, typed by a schema, and the diagnostics that point into it."""
