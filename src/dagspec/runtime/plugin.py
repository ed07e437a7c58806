from airflow.plugins_manager import AirflowPlugin


class DagspecPlugin(AirflowPlugin):
    name = "dagspec"
