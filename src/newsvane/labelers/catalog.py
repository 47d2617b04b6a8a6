"""Turns a labeler's name into a labeler.

A name is `KIND[:ARGUMENT][,OPTION=VALUE]...` or a `[labelers.NAME]` table of the settings. From weakest to
strongest, options come from the kind's own table, `NEWSVANE_KIND_OPTION` variables, the named table and the name.
"""

import inspect
import os
import pkgutil
import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

from newsvane.core.cache import cache_folder
from newsvane.core.errors import InputError
from newsvane.labelers.protocol import Labeler, LabelerInfo

Definitions = Mapping[str, Mapping[str, Any]]

SETTINGS_FILE = "newsvane.toml"


@dataclass(frozen=True)
class _Kind:
    factory: str
    argument: str | None = None
    """The option that the text after the colon sets."""
    defaults: Mapping[str, Any] = field(default_factory=dict)


_KINDS = {
    "impact": _Kind("builtin:ImpactLabeler", "folder"),
    "sentiment": _Kind("builtin:SentimentLabeler"),
    "finbert": _Kind("huggingface.classifier:HuggingFaceLabeler", "model", {"model": "ProsusAI/finbert"}),
    "hf": _Kind("huggingface.classifier:HuggingFaceLabeler", "model"),
    "claude": _Kind("llm.claude:claude", "prompt"),
    "ollama": _Kind("llm.servers:ollama", "model"),
    "openai": _Kind("llm.servers:openai", "model"),
    "vader": _Kind("dictionaries:VaderLabeler"),
    "textblob": _Kind("dictionaries:TextBlobLabeler"),
    "loughran-mcdonald": _Kind("dictionaries:LoughranMcDonaldLabeler", "path"),
    "hybrid": _Kind("composites:Hybrid", None, {"classifier": "sentiment", "judge": "ollama,prompt=sentiment"}),
    "cascade": _Kind("composites:Cascade", None, {"classifier": "finbert", "judge": "claude:standard"}),
    "triage": _Kind("composites:Triage", None, {"classifier": "impact", "judge": "claude:standard"}),
    "panel": _Kind("composites:Panel", "judges", {"judges": "claude:standard+claude:strict"}),
    "python": _Kind("catalog:_import_labeler", "target"),
}
# Any labeler can be told what it was trained on, and until when.
_DECLARATIONS: dict[str, Any] = {"cutoff": date, "training_data": tuple[str, ...]}
_LISTS = ("judges", "training_data")
_PATHS = ("folder", "path", "model", "prompt")


def make_labeler(
    name: str | Labeler,
    definitions: Definitions | None = None,
    cache_dir: Path | None = None,
    home: Path = Path(),
) -> Labeler:
    """Build the labeler called `name`, which becomes its `info.name`; a labeler is returned as it is.

    `definitions` default to those of the settings file in `home`, where relative paths start too.
    LLM answers and batch records are kept under `cache_dir`.
    """
    if definitions is None and isinstance(name, str):
        definitions = read_definitions(home / SETTINGS_FILE)
    return _Catalog(definitions or {}, cache_dir or cache_folder(), home).make(name)


def read_definitions(settings: Path) -> Definitions:
    """The `[labelers.NAME]` tables of a settings file; none when there is no such file."""
    if not settings.is_file():
        return {}
    try:
        tables = tomllib.loads(settings.read_text(encoding="utf-8-sig")).get("labelers", {})
    except ValueError as error:
        raise InputError(f"{settings} is not valid TOML: {error}") from None
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise InputError(f'In {settings}, define each labeler as a table: [labelers.NAME], then use = "claude:strict".')
    return tables


@dataclass(frozen=True)
class _Named:
    info: LabelerInfo
    label: Callable[[pl.DataFrame], pl.DataFrame]


@dataclass(frozen=True)
class _Catalog:
    definitions: Definitions
    cache_dir: Path
    home: Path
    within: tuple[str, ...] = ()
    """The names being built, outermost first."""

    def make(self, name: str | Labeler) -> Any:
        if not isinstance(name, str):
            return _checked(name)
        if name in self.within:
            raise InputError(f"The labeler {name!r} is a part of itself: {' -> '.join([*self.within, name])}.")
        kind, chosen = self._resolve(name, self.definitions)
        factory = pkgutil.resolve_name(f"newsvane.labelers.{_KINDS[kind].factory}")
        parameters = inspect.signature(factory, eval_str=True).parameters
        types = {key: parameter.annotation for key, parameter in parameters.items() if key != "cache_dir"}
        types |= _DECLARATIONS
        given = {**self._kind_options(kind, types), **chosen}
        inner = replace(self, within=(*self.within, name))
        options = {key: inner._convert(name, key, value, types) for key, value in given.items()}
        declared = {key: options.pop(key) for key in _DECLARATIONS if key in options}
        if "cache_dir" in parameters:
            options["cache_dir"] = self.cache_dir
        for key, parameter in parameters.items():
            if key not in options and parameter.default is parameter.empty:
                raise InputError(f"The labeler {name!r} needs its {key}: write {kind}:{key.upper()}.")
        labeler = factory(**options)
        return _Named(replace(labeler.info, name=name, **declared), labeler.label)

    def _resolve(self, name: str, definitions: Definitions) -> tuple[str, dict[str, Any]]:
        """The kind that a name comes down to, and the options chosen on the way."""
        head, *suffixes = re.split(r",\s*(?=[\w-]+=)", name.strip())
        options = {key.replace("-", "_"): value for key, value in (suffix.split("=", 1) for suffix in suffixes)}
        if "use" in definitions.get(head, {}):
            table = dict(definitions[head])
            others = {other: definition for other, definition in definitions.items() if other != head}
            kind, inherited = self._resolve(str(table.pop("use")), others)
            return kind, {**inherited, **table, **options}
        kind, _, argument = head.partition(":")
        kind = kind.lower()
        if kind in _KINDS:
            key = _KINDS[kind].argument
            if argument and key is None:
                raise InputError(f"{kind} takes nothing after a colon. Give options as {kind},OPTION=VALUE.")
            return kind, {key: argument, **options} if key and argument else options
        if head in definitions:
            raise InputError(f'[labelers.{head}] must say what it is, such as use = "claude:strict".')
        if head and (self.home / head).is_dir():
            is_checkpoint = (self.home / head / "config.json").exists()
            return self._resolve(f"{'hf' if is_checkpoint else 'impact'}:{name}", definitions)
        known = ", ".join(sorted({*_KINDS, *self.definitions}))
        raise InputError(f"Unknown labeler {head!r}. Choose from {known}, or give a model's folder.")

    def _kind_options(self, kind: str, types: Mapping[str, Any]) -> dict[str, Any]:
        table = self.definitions.get(kind, {})
        variables = {key: os.environ.get(f"NEWSVANE_{kind}_{key}".upper().replace("-", "_")) for key in types}
        return {
            **_KINDS[kind].defaults,
            **({} if "use" in table else table),
            **{key: value for key, value in variables.items() if value},
        }

    def _convert(self, name: str, key: str, value: Any, types: Mapping[str, Any]) -> Any:
        if key not in types:
            raise InputError(f"The labeler {name!r} has no option {key!r}. It has: {', '.join(types)}.")
        if key in _LISTS and isinstance(value, str):
            value = value.split("+")
        if types[key] is Labeler:
            return self.make(value)
        if types[key] == list[Labeler] and isinstance(value, list):
            return [self.make(part) for part in value]
        if key in _PATHS and isinstance(value, str) and (path := self.home / Path(value).expanduser()).exists():
            value = str(path)
        return _validated(name, key, value, types[key])


def _validated(name: str, key: str, value: Any, annotation: Any) -> Any:
    from pydantic import ConfigDict, TypeAdapter, ValidationError

    try:
        return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True)).validate_python(value)
    except ValidationError as error:
        raise InputError(f"The labeler {name!r} cannot take {key}={value}. {error.errors()[0]['msg']}.") from None


def _checked(candidate: object) -> Labeler:
    if not isinstance(candidate, Labeler):
        raise InputError(f"{candidate!r} is not a labeler: give a name, or an object with `info` and `label(pairs)`.")
    return candidate


def _import_labeler(target: str) -> Labeler:
    """A user's own labeler, from `MODULE:NAME` of a class or of a function that takes no arguments."""
    try:
        factory = pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot import {target!r}: {error}. Install its module or add it to PYTHONPATH.") from None
    return _checked(factory() if callable(factory) else factory)
