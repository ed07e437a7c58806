"""From a DAG file to dag-factory's config. Imports no Airflow."""
