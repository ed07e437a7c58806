"""`dagspec run`: one DAG on this machine. `process` starts `__main__`, where Airflow is imported."""
