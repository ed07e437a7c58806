"""FAB for Airflow's multi-team mode. FAB's own auth manager knows no teams, and stops the API server there."""

from __future__ import annotations

from typing import Any

from airflow.models import DagModel
from airflow.models.team import Team
from airflow.providers.fab.auth_manager.fab_auth_manager import FabAuthManager


class MultiTeamFabAuthManager(FabAuthManager):
    """A user is in the teams whose DAGs the user's roles reach."""

    def _get_teams(self) -> set[str]:
        return set(Team.get_all_team_names())

    def is_authorized_team(self, *, method: str, user: Any, details: Any = None) -> bool:
        return bool(details and self.filter_authorized_teams(teams_names={details.name}, user=user, method=method))

    def filter_authorized_teams(self, *, teams_names: set[str], user: Any, method: str = "GET") -> set[str]:
        method = "GET" if method == "GET" else "PUT"
        if self._is_authorized(method=method, resource_type="DAGs", user=user):
            return teams_names
        dag_ids = list(self.get_authorized_dag_ids(user=user, method=method))
        return teams_names & set(DagModel.get_dag_id_to_team_name_mapping(dag_ids).values())
