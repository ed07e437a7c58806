"""A size's `pod_override`. The Kubernetes executor takes the client's model, not a mapping."""

from __future__ import annotations

from typing import Any

from airflow.providers.cncf.kubernetes.pod_generator import PodGenerator


def pod(manifest: dict[str, Any]) -> Any:
    manifest = _quantities_as_text(manifest)
    model = PodGenerator.deserialize_model_dict(manifest)
    _refuse_dropped(manifest, PodGenerator.serialize_pod(model), "pod_override")
    return model


def _quantities_as_text(value: Any, key: str = "") -> Any:
    if isinstance(value, list):
        return [_quantities_as_text(item) for item in value]
    if not isinstance(value, dict):
        return value
    if key in ("requests", "limits", "overhead"):
        return {name: str(quantity) for name, quantity in value.items()}
    return {name: _quantities_as_text(inner, name) for name, inner in value.items()}


def _refuse_dropped(written: Any, kept: Any, path: str) -> None:
    """The client ignores a key that it does not know, which would send a heavy job to a small node."""
    if isinstance(written, dict):
        known = {name.replace("_", "").lower(): inner for name, inner in kept.items()}
        for name, inner in written.items():
            plain = name.replace("_", "").lower()
            if plain in known:
                _refuse_dropped(inner, known[plain], f"{path}.{name}")
            elif inner is not None:
                raise ValueError(f"a pod has no {path}.{name}")
    elif isinstance(written, list):
        for item, other in zip(written, kept, strict=True):
            _refuse_dropped(item, other, path)
