"""The field reference, written from the CRD's schema."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

Schema = dict[str, Any]

INTRODUCTION = """\
# Field reference

Every field of a `Gaardrail` (`gaardrail.io/v1alpha1`, short name `gr`), as `kubectl explain` shows
it. Durations are strings such as `500ms`, `61.74s` or `2m`. Required fields are in **bold**.
"""

#: How the rule that every duration has begins. The introduction says it once.
DURATION_RULE = "must be a duration"


@dataclass
class Section:
    """One shape of object. A shape that occurs at several paths is described once."""

    schema: Schema
    paths: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        if len(self.paths) == 1:
            return self.paths[0]
        name = min((path.rpartition(".")[2] for path in self.paths), key=len)
        return "*From" if name.endswith("From") else name

    @property
    def anchor(self) -> str:
        return re.sub(r"[^\w-]", "", self.title.lower())


def render(crd: Schema) -> str:
    root = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
    sections: dict[str, Section] = {}
    for top in ("spec", "status"):
        for path, schema in _objects(top, root[top]):
            sections.setdefault(_shape(schema), Section(schema)).paths.append(path)
    ordered = sorted(sections.values(), key=lambda section: len(section.paths) > 1)
    return "\n".join([INTRODUCTION, *(_section(section, sections) for section in ordered)])


def _objects(path: str, schema: Schema) -> Iterator[tuple[str, Schema]]:
    if "items" in schema:
        yield from _objects(f"{path}[]", schema["items"])
    elif "properties" in schema:
        yield path, schema
        for name, child in schema["properties"].items():
            yield from _objects(f"{path}.{name}", child)


def _shape(schema: Schema) -> str:
    return json.dumps(schema["properties"], sort_keys=True)


def _section(section: Section, sections: dict[str, Section]) -> str:
    lines = [f"## `{section.title}`", ""]
    if 1 < len(section.paths) <= 3:
        lines += ["At " + " and ".join(f"`{path}`" for path in section.paths) + ".", ""]
    lines += ["| Field | Type | Meaning |", "|---|---|---|"]
    for name, schema in section.schema["properties"].items():
        shown = f"**`{name}`**" if name in section.schema.get("required", []) else f"`{name}`"
        limits = [] if "properties" in schema else _rules(schema)
        limits = [rule for rule in limits if not rule.startswith(DURATION_RULE)]
        meaning = " ".join([schema.get("description", ""), *(f"({each})" for each in limits)])
        lines.append(f"| {shown} | {_type(schema, sections)} | {_text(meaning)} |")
    if rules := _rules(section.schema):
        lines += ["", "Rules:", "", *(f"- {_text(rule)}" for rule in rules)]
    return "\n".join([*lines, ""])


def _rules(schema: Schema) -> list[str]:
    return [rule["message"] for rule in schema.get("x-kubernetes-validations", [])]


def _type(schema: Schema, sections: dict[str, Section]) -> str:
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"] if value is not None)
    if "items" in schema:
        return f"list of {_type(schema['items'], sections)}"
    if "additionalProperties" in schema:
        return f"map of {_type(schema['additionalProperties'], sections)}"
    if "properties" in schema:
        return f"[object](#{sections[_shape(schema)].anchor})"
    if any(rule.startswith(DURATION_RULE) for rule in _rules(schema)):
        return "duration"
    return str(schema["type"])


def _text(plain: str) -> str:
    return re.sub(r"([|*<$\\])", r"\\\1", " ".join(plain.split()))
