"""The shipped aliases fit the operators of every supported Airflow."""

import pytest

from tests.support.metadata import REPOSITORY, VENVS, Metadata


@pytest.mark.parametrize("version", VENVS)
def test_every_alias_verifies(version, tmp_path):
    output = Metadata(REPOSITORY, tmp_path, VENVS[version]).run("dagspec", "aliases", "verify", "--root", REPOSITORY)
    count = len(list((REPOSITORY / "aliases").glob("*.yaml")))
    assert output.strip() == f"{count} aliases verified against Airflow {version}: 0 with faults, 0 not installed"
