"""Logins for a cluster that runs FAB. Airflow's command line would take seconds for each."""

import hashlib
import json
import sys
from pathlib import Path
from typing import Any


def add_users(cluster: Any, roles: dict[str, str]) -> dict[str, str]:
    """Give each user its role, and return the passwords, which stay the same for one home."""
    passwords = {name: hashlib.sha256(f"{cluster.secret} {name}".encode()).hexdigest()[:12] for name in roles}
    file = cluster.home / "users.json"
    file.touch(0o600)
    file.write_text(json.dumps({name: [role, passwords[name]] for name, role in roles.items()}))
    cluster.run("python", "-P", __file__, file)
    return passwords


def _add_in_airflow(users: dict[str, list[str]]) -> None:
    from airflow.providers.fab.auth_manager.cli_commands.utils import get_application_builder

    with get_application_builder() as application:
        manager = application.sm
        for name, (role_name, password) in users.items():
            role = manager.add_role(role_name)
            if user := manager.find_user(name):
                user.roles = [role]
                manager.update_user(user)
            elif not manager.add_user(name, name, "(example)", f"{name}@example.com", role, password):
                sys.exit(f"cannot add the user {name}")


if __name__ == "__main__":
    _add_in_airflow(json.loads(Path(sys.argv[1]).read_text()))
