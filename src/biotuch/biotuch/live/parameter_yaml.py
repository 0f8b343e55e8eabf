"""A parameter file's sections, with each value as it was typed. Repeated sections are all kept."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import yaml
from biotuch_core.errors import BioTuchError

_DEEPEST = 8
_MOST_SECTIONS = 1000
"""A few aliases can stand for billions."""
_FORM = "it must hold sections such as '/**:', each with 'ros__parameters:' and then the values"


class Typed(NamedTuple):
    text: str
    is_null: bool
    truth: bool | None
    """What YAML makes of a bare true, no, on and the like."""


class Section(NamedTuple):
    pattern: str
    values: dict[str, Typed | None]
    """None for a list or a group, which other programs' parameters may be."""


def read_sections(data: bytes) -> list[Section]:
    try:
        root = yaml.compose(data, yaml.SafeLoader)
        sections = list(islice(_sections("", root), _MOST_SECTIONS + 1)) if root else []
    except (yaml.YAMLError, RecursionError) as error:
        raise BioTuchError(" ".join(str(error).split())) from None
    if len(sections) > _MOST_SECTIONS:
        raise BioTuchError(f"it is past the limit of {_MOST_SECTIONS} sections")
    earlier: dict[tuple[str, str], Typed | None] = {}
    for pattern, values in sections:
        for name, typed in values.items():
            if earlier.setdefault((pattern, name), typed) != typed:
                raise BioTuchError(f"it sets {name} twice in '{pattern}': keep one")
    return sections


def _sections(pattern: str, node: Any) -> Iterator[Section]:
    if not isinstance(node, yaml.MappingNode) or not node.value or pattern.count("/") > _DEEPEST:
        raise BioTuchError(_FORM)
    for name, inner in _pairs(node):
        if name != "ros__parameters":
            yield from _sections(f"{pattern}/{name.strip('/')}", inner)
        elif isinstance(inner, yaml.MappingNode):
            values: dict[str, Typed | None] = {}
            for key, value in _pairs(inner):
                if values.setdefault(key, _typed(value)) != _typed(value):
                    raise BioTuchError(f"it sets {key} twice in '{pattern}': keep one")
            yield Section(pattern, values)
        elif not inner.tag.endswith(":null"):
            raise BioTuchError(_FORM)


def _pairs(node: yaml.MappingNode) -> list[tuple[str, Any]]:
    """Its own, repeated ones too, after those that `<<` merges in and it does not overrule."""
    own = [(str(key.value), value) for key, value in node.value if not key.tag.endswith(":merge")]
    flat = yaml.MappingNode(node.tag, list(node.value))
    yaml.SafeLoader("").flatten_mapping(flat)
    merged = {str(key.value): value for key, value in flat.value}
    return [*((name, value) for name, value in merged.items() if name not in dict(own)), *own]


def _typed(node: Any) -> Typed | None:
    if not isinstance(node, yaml.ScalarNode):
        return None
    truth = yaml.SafeLoader.bool_values.get(node.value.lower()) if node.tag.endswith(":bool") else None
    return Typed(node.value, node.tag.endswith(":null"), truth)
