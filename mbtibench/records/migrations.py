"""Brings the result.json of an earlier format up to date as it is read. The file itself stays as it is."""

from dataclasses import asdict, replace
from typing import Any

from mbtibench.core.privacy import without_quotations
from mbtibench.records.identity import Identity


def migrated(stored: dict[str, Any]) -> dict[str, Any]:
    """A record's values, with every field of today's format. `format` still says which one the folder has."""
    if stored["format"] < 2:
        stored = _from_format_1(stored)
    return _from_format_2(stored) if stored["format"] < 3 else stored


def _from_format_2(stored: dict[str, Any]) -> dict[str, Any]:
    """It had no `task.decision`. Ridge regression and the networks tuned their own answers, and no other model did."""
    config, identity = stored["config"], stored["identity_parts"]
    if "task" not in config:  # the job failed on its settings
        return stored
    model = config.get("model", {})
    is_tuned = model.get("thresholds") == "tuned" or ".neural." in model.get("_target_", "")
    identity["model"].pop("model.thresholds", None)
    config["task"]["decision"] = identity["task"]["task.decision"] = "tuned" if is_tuned else "plain"
    return stored


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """It had only the digest of its identity, told of single posts in a note, and could quote a cell in an error."""
    identity = Identity.from_config(stored["config"], mask_version=1)
    if stored["status"] != "ok":
        return stored | {"identity_parts": asdict(identity), "error": without_quotations(stored["error"])}

    are_posts = any(note.startswith("rows look like single posts") for note in stored["notes"])
    is_ungrouped = not stored["config"]["protocol"]["group_duplicates"]
    data = stored["data"] | {"unit": "posts" if are_posts else "authors", "duplicates_apart": False}
    if is_ungrouped:
        stored["notes"].append("duplicates were not looked for, and may be on both sides of the split")

    libraries = {name: version for name, version in stored["versions"].items() if name != "mask"}
    identity = replace(
        identity,
        resources={"features": stored.get("features_label")},
        code={"mbtibench": libraries.pop("mbtibench", "")},
        libraries=libraries,
        devices={stage: ran["library"] for stage, ran in stored["devices"].items() if "cuda" in ran["device"]},
    )
    split_file = data["split_sha256"] if stored["config"]["protocol"].get("split_file") else None
    identity = identity.with_data(data["content_sha256"], data["unit"], split_file)
    return stored | {"identity_parts": asdict(identity), "data": data}
