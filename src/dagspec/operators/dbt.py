"""Runs a team's dbt project against the team's database."""

import json
import os
import shutil
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from airflow.providers.common.compat.sdk import AirflowFailException, BaseHook, BaseOperator
from airflow.providers.standard.hooks.subprocess import SubprocessHook

from dagspec.operators.team_configs import TeamConfigs, require_plain
from dagspec.runtime.origin import origin_of
from dagspec.source.diagnostics import quoted

# A model can print any variable, and a worker's hold Airflow's secrets. dbt gets only these.
_INHERITED = "PATH LANG LC_ALL TZ SSL_CERT_FILE REQUESTS_CA_BUNDLE HTTP_PROXY HTTPS_PROXY NO_PROXY".split()
_TLS_OPTIONS = ("sslmode", "sslcert", "sslkey", "sslrootcert")
# Left to itself, dbt succeeds when a misspelled selector matches nothing.
_STRICT = json.dumps({"error": ["NoNodesForSelectionCriteria"]})


class DbtOperator(BaseOperator):
    """Returns the status of each model, test, seed or snapshot, by dbt's id for it."""

    template_fields = ("select", "exclude", "vars", "schema")

    def __init__(
        self,
        *,
        conn_id: str,
        schema: str,
        command: str = "build",
        project: str = "dbt",
        select: Sequence[str] = (),
        exclude: Sequence[str] = (),
        vars: dict[str, Any] | None = None,
        full_refresh: bool = False,
        threads: int = 1,
        executable: str = "dbt",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.conn_id = conn_id
        self.schema = schema
        self.command = command
        self.project = project
        self.select = select
        self.exclude = exclude
        self.vars = vars
        self.full_refresh = full_refresh
        self.threads = threads
        self.executable = executable

    @cached_property
    def process(self) -> SubprocessHook:
        return SubprocessHook()

    def execute(self, context: Any) -> dict[str, str]:
        configs = TeamConfigs(origin_of(self.dag))
        source = configs.inside(self.project)
        if not (source / "dbt_project.yml").is_file():
            raise AirflowFailException(f"there is no {configs.label(source)}/dbt_project.yml")
        program = shutil.which(self.executable)
        if not program:
            raise AirflowFailException(f"{quoted(self.executable)} is not installed on this worker")
        arguments = self._arguments()

        with tempfile.TemporaryDirectory(prefix="dagspec-dbt-") as scratch:
            home = Path(scratch)
            # dbt writes into its project. In a copy, runs do not meet, and the folder may be read-only.
            shutil.copytree(configs.path, home / "configs", symlinks=True, ignore=shutil.ignore_patterns(".dagspec-*"))
            project, env = home / "configs" / source.relative_to(configs.path), self._environment(home)
            lists_packages = any((project / name).exists() for name in ("packages.yml", "dependencies.yml"))
            steps = [["deps"]] if lists_packages and not (project / "dbt_packages").exists() else []
            for step in [*steps, arguments]:
                status = self.process.run_command([program, *step], env=env, cwd=str(project)).exit_code
                results = _results(home / "target/run_results.json")
                if status:
                    failed = [name for name, result in results.items() if result in ("error", "fail")]
                    raise RuntimeError(f"dbt {step[0]} failed: {', '.join(failed[:20]) or 'see its output above'}")
            return results

    def on_kill(self) -> None:
        self.process.send_sigterm()

    def _arguments(self) -> list[str]:
        arguments = [*self.command.split(), "--warn-error-options", _STRICT]
        for option, selectors in (("select", self.select), ("exclude", self.exclude)):
            if selectors == ():  # not set, whereas an empty list or None is a task's output
                continue
            text = " ".join([selectors] if isinstance(selectors, str) else selectors or ()).strip()
            # With no selector dbt would take every model, and one that begins with a dash is an option.
            if not text or text.startswith("-"):
                raise AirflowFailException(f'"{option}" must name something, and {quoted(text)} does not')
            arguments += [f"--{option}", text]
        if self.vars:
            require_plain(self.vars, '"vars"')
            arguments += ["--vars", json.dumps(self.vars, ensure_ascii=False, default=str)]
        return [*arguments, *(["--full-refresh"] if self.full_refresh else [])]

    def _environment(self, home: Path) -> dict[str, str]:
        """Also writes the profile. Its texts come through variables: dbt renders the file, but not what they hold."""
        connection = BaseHook.get_connection(self.conn_id)
        if connection.conn_type not in ("postgres", "postgresql"):
            message = f"Dbt works with PostgreSQL, and the connection {quoted(self.conn_id)} is {connection.conn_type}"
            raise AirflowFailException(message)
        texts = {
            "host": connection.host,
            "user": connection.login,
            "password": connection.password,
            "dbname": connection.schema or connection.login,
            "schema": self.schema,
            **{name: value for name, value in connection.extra_dejson.items() if name in _TLS_OPTIONS},
        }
        # dbt masks a variable with this prefix in its log, and lets no model read it.
        variables = {name: f"DAGSPEC_{name.upper()}" for name in texts} | {"password": "DBT_ENV_SECRET_PASSWORD"}
        target = {"type": "postgres", "port": connection.port or 5432, "threads": self.threads}
        target |= {name: f"{{{{ env_var('{variable}') }}}}" for name, variable in variables.items()}
        (home / "profiles.yml").write_text(json.dumps({"dagspec": {"target": "prod", "outputs": {"prod": target}}}))
        return {
            **{name: value for name, value in os.environ.items() if name.upper() in _INHERITED},
            **{variables[name]: str(text or "") for name, text in texts.items()},
            "HOME": str(home),
            "DBT_PROFILE": "dagspec",
            "DBT_PROFILES_DIR": str(home),
            "DBT_TARGET_PATH": str(home / "target"),
            "DBT_LOG_PATH": str(home / "logs"),
            "DBT_USE_COLORS": "false",
            "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
            "DO_NOT_TRACK": "true",
        }


def _results(file: Path) -> dict[str, str]:
    results = json.loads(file.read_bytes())["results"] if file.exists() else []
    return {result["unique_id"]: result["status"] for result in results}
