"""The root, the alias registry, teams and their files."""
