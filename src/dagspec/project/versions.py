"""Installed versions, read without importing the packages; and files that come in numbered versions."""

from __future__ import annotations

from functools import cache


@cache
def installed(package: str) -> str | None:
    from importlib import metadata

    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def is_airflow_2() -> bool:
    return (installed("apache-airflow") or "").startswith("2.")


def is_installed(package: str, specifier: str) -> bool:
    """Raises ValueError if `specifier` is not one."""
    from packaging.specifiers import SpecifierSet

    wanted, version = SpecifierSet(specifier), installed(package)
    return version is not None and wanted.contains(version, prereleases=True)


def split_version(name: str) -> tuple[str, int | None]:
    """`Load@2` is version 2 of `Load`."""
    stem, _, version = name.rpartition("@")
    return (stem, int(version)) if stem and version.isdecimal() and len(version) < 9 else (name, None)


def pick_version(versions: list[int | None], wanted: int | None) -> int | None:
    """With no pin: the file without a number, or else the highest."""
    return wanted if wanted is not None or None in versions else max(number or 0 for number in versions)
