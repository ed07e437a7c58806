"""Waits for objects in S3."""

from typing import Any

from airflow.providers.amazon.aws.sensors.s3 import S3KeySensor


class S3ObjectSensor(S3KeySensor):
    """Fails if its connection does not exist, where S3KeySensor would use the worker's own credentials."""

    def poke(self, context: Any) -> Any:
        self.aws_hook_class.get_connection(self.aws_conn_id)
        return super().poke(context)
