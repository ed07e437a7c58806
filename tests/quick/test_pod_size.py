"""The pod that a size gives, made by the Kubernetes executor's own code. No cluster is asked."""

import logging
from types import SimpleNamespace

import pytest

from tests.support.project import TEAMS

SIZES = """\
defaults:
  sizes:
    large:
      executor_config:
        pod_override:
          metadata: {labels: {size: large}}
          spec:
            nodeSelector: {pool: big}
            tolerations: [{key: big, operator: Exists, effect: NoSchedule}]
            containers:
              - name: base
                resources:
                  requests: {cpu: 4, memory: 16Gi}
                  limits: {memory: 16Gi}
"""
TEMPLATE = """
apiVersion: v1
kind: Pod
metadata: {name: worker}
spec:
  serviceAccountName: airflow-worker
  containers:
    - name: base
      image: airflow:3
      env: [{name: FROM_TEMPLATE, value: "1"}]
      resources: {requests: {memory: 512Mi}}
"""


def pod_of(task, template):
    from airflow.models.taskinstancekey import TaskInstanceKey
    from airflow.providers.cncf.kubernetes.executors.kubernetes_executor_types import KubernetesJob
    from airflow.providers.cncf.kubernetes.executors.kubernetes_executor_utils import AirflowKubernetesScheduler
    from airflow.providers.cncf.kubernetes.pod_generator import PodGenerator

    # Its constructor would start watching a cluster.
    scheduler = AirflowKubernetesScheduler.__new__(AirflowKubernetesScheduler)
    scheduler.kube_config = SimpleNamespace(kube_image="airflow:3", pod_template_file=str(template))
    vars(scheduler).update(
        namespace="airflow", scheduler_job_id="1", supports_task_instance_uuid=False, _log=logging.getLogger(__name__)
    )
    key = TaskInstanceKey(task.dag_id, task.task_id, "run", 1, -1)
    override = PodGenerator.from_obj(task.executor_config)
    return scheduler._build_pod_request(KubernetesJob(key, ["airflow", "tasks", "run"], override, None))


def test_a_size_shapes_the_pod(sandbox):
    from airflow.serialization.serialized_objects import DagSerialization
    from kubernetes.client import ApiClient, Configuration, models

    from dagspec.runtime.compat import serialize

    sandbox.write("teams.yaml", SIZES + TEAMS)
    template = sandbox.write("pod.yaml", TEMPLATE)
    dag = sandbox.build("""
        tasks:
          heavy: {operator: SqlOperator, sql: select 1, size: large}
          light: {operator: SqlOperator, sql: select 1}
    """)
    # The executor sees the DAG only as the scheduler has stored it.
    stored = DagSerialization.from_dict(serialize(dag))
    heavy, light = (pod_of(stored.get_task(name), template) for name in ("heavy", "light"))

    assert isinstance(heavy, models.V1Pod)
    assert heavy.spec.tolerations == [models.V1Toleration(key="big", operator="Exists", effect="NoSchedule")]
    sent = ApiClient(Configuration()).sanitize_for_serialization(heavy)
    [container] = sent["spec"]["containers"]
    assert container["resources"] == {"requests": {"cpu": "4", "memory": "16Gi"}, "limits": {"memory": "16Gi"}}
    assert (sent["spec"]["nodeSelector"], sent["metadata"]["labels"]["size"]) == ({"pool": "big"}, "large")
    assert (container["image"], sent["spec"]["serviceAccountName"]) == ("airflow:3", "airflow-worker")
    assert {"name": "FROM_TEMPLATE", "value": "1"} in container["env"]

    assert light.spec.node_selector is None
    assert light.spec.containers[0].resources.requests == {"memory": "512Mi"}


def test_a_misspelled_key_is_refused(sandbox):
    sandbox.write("teams.yaml", SIZES.replace("nodeSelector", "nodeSelecter") + TEAMS)
    with pytest.raises(AssertionError, match="nodeSelecter"):
        sandbox.build("tasks: {heavy: {operator: SqlOperator, sql: select 1, size: large}}")
