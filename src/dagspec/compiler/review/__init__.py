"""Compiled DAGs as `explain`, `graph` and `diff` show them."""
