"""All that touches Airflow or dag-factory."""
