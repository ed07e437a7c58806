"""How the verbs print."""
