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
from functools import partial
from pathlib import Path
from typing import Any, Self

import polars as pl

from newsvane.core.cache import cache_folder
from newsvane.core.errors import InputError
from newsvane.labelers.lineage import TRAINED_ON, Lineage
from newsvane.labelers.protocol import Labeler, LabelerInfo

Definitions = Mapping[str, Mapping[str, Any]]

SETTINGS_FILE = "newsvane.toml"


@dataclass(frozen=True)
class _Kind:
    factory: str
    argument: str | None = None
    """The option that the text after the colon sets."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    prompt: str | None = None
    """The prompt of any LLM among its parts that names none."""
    free: bool = False


_KINDS = {
    "impact": _Kind("builtin:ImpactLabeler", "folder", free=True),
    "sentiment": _Kind("builtin:SentimentLabeler", free=True),
    "finbert": _Kind("huggingface.classifier:HuggingFaceLabeler", "model", {"model": "ProsusAI/finbert"}),
    "hf": _Kind("huggingface.classifier:HuggingFaceLabeler", "model"),
    "claude": _Kind("llm.claude:claude", "prompt"),
    "ollama": _Kind("llm.servers:ollama", "model"),
    "openai": _Kind("llm.servers:openai", "model"),
    "vader": _Kind("dictionaries:VaderLabeler", free=True),
    "textblob": _Kind("dictionaries:TextBlobLabeler", free=True),
    "loughran-mcdonald": _Kind("dictionaries:LoughranMcDonaldLabeler", "path", free=True),
    "lexicon": _Kind("dictionaries:LexiconLabeler", "path", free=True),
    "hybrid": _Kind("composites:Hybrid", None, {"classifier": "sentiment", "judge": "ollama"}, "sentiment"),
    "cascade": _Kind("composites:Cascade", None, {"classifier": "finbert", "judge": "claude:standard"}),
    "triage": _Kind("composites:Triage", None, {"classifier": "impact", "judge": "claude:standard"}),
    "panel": _Kind("composites:Panel", "judges", {"judges": "claude:standard+claude:strict"}),
    "python": _Kind("catalog:_import_labeler", "target"),
}
# Any labeler can be told what it was trained on, and until when.
_DECLARATIONS: dict[str, Any] = {"cutoff": date, "training_data": tuple[str, ...]}
_LISTS = ("judges", "labels", "training_data")
# The options that make two labelers of a kind different readers.
_IDENTITY = ("model", "prompt", "masked", "risk_weighted", "folder", "path", "target")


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


def trace_labeler(name: str | Labeler) -> Lineage:
    """What a labeler is made of and was trained on, by the settings in the current folder."""
    definitions = read_definitions(Path(SETTINGS_FILE)) if isinstance(name, str) else {}
    return _Catalog(definitions, cache_folder(), Path()).trace(name)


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
    """A labeler under the name, and with the declarations, that the user gave it."""

    info: LabelerInfo
    labeler: Labeler
    kind: _Kind

    def label(self, pairs: pl.DataFrame) -> pl.DataFrame:
        return self.labeler.label(pairs)


@dataclass(frozen=True)
class _Catalog:
    definitions: Definitions
    cache_dir: Path
    home: Path
    within: tuple[str, ...] = ()
    """The names being built, outermost first."""
    prompt: str | None = None

    def make(self, name: str | Labeler) -> Labeler:
        if not isinstance(name, str):
            return _checked(name)
        kind, factory, options = self._recipe(name, _Catalog.make)
        declared = {key: options.pop(key) for key in _DECLARATIONS if key in options}
        labeler = factory(**options)
        return _Named(replace(labeler.info, name=name, **declared), labeler, kind)

    def trace(self, name: str | Labeler) -> Lineage:
        if not isinstance(name, str):
            info, free = _checked(name).info, isinstance(name, _Named) and name.kind.free
            readers = {reader: reader for reader in info.parts or [info.name]}
            return Lineage(info.name, readers, info.training_data, free=free)
        kind, factory, options = self._recipe(name, _Catalog.trace)
        parts = [*options.get("judges", ()), *filter(None, map(options.get, ("classifier", "judge")))]
        if parts:
            readers = {key: reader for part in parts for key, reader in part.readers.items()}
            trained_on = tuple(source for part in parts for source in part.training_data)
        else:
            readers = {str([factory.__name__, *map(options.get, _IDENTITY)]): name, name: name}
            # A named model would have to be fetched or reached to be built; all others are quick.
            named = options.get("model")
            trained_on = TRAINED_ON.get(named, ()) if named else self.make(name).info.training_data
        capped = "cap" in options or any(part.capped for part in parts)
        return Lineage(name, readers, options.get("training_data", trained_on), capped, kind.free)

    def _recipe(self, name: str, build_part: Callable[[Self, Any], object]) -> tuple[_Kind, Any, dict[str, Any]]:
        """The labeler's kind, its factory and all its options, checked and typed."""
        if name in self.within:
            raise InputError(f"The labeler {name!r} is a part of itself: {' -> '.join([*self.within, name])}.")
        kind, chosen = self._resolve(name, self.definitions)
        factory = pkgutil.resolve_name(f"newsvane.labelers.{_KINDS[kind].factory}")
        parameters = inspect.signature(factory, eval_str=True).parameters
        types = {key: parameter.annotation for key, parameter in parameters.items() if key != "cache_dir"}
        types |= _DECLARATIONS
        part = partial(
            build_part, replace(self, within=(*self.within, name), prompt=_KINDS[kind].prompt or self.prompt)
        )
        options = {key: self.cache_dir if key == "cache_dir" else given.default for key, given in parameters.items()}
        for key, value in (self._kind_options(kind, types) | chosen).items():
            if key not in types:
                raise InputError(f"The labeler {name!r} has no option {key!r}. It has: {', '.join(types)}.")
            options[key] = self._convert(name, key, value, types[key], part)
        for key, value in options.items():
            if value is inspect.Parameter.empty:
                raise InputError(f"The labeler {name!r} needs its {key}: write {kind}:{key.upper()}.")
        return _KINDS[kind], factory, options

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
        if (self.home / head).is_file():
            return self._resolve(f"lexicon:{name}", definitions)
        known = ", ".join(sorted({*_KINDS, *self.definitions}))
        raise InputError(f"Unknown labeler {head!r}. Choose from {known}, or give a model's folder.")

    def _kind_options(self, kind: str, types: Mapping[str, Any]) -> dict[str, Any]:
        table = self.definitions.get(kind, {})
        variables = {key: os.environ.get(f"NEWSVANE_{kind}_{key}".upper().replace("-", "_")) for key in types}
        return {
            **_KINDS[kind].defaults,
            **({"prompt": self.prompt} if self.prompt and "prompt" in types else {}),
            **({} if "use" in table else table),
            **{key: value for key, value in variables.items() if value},
        }

    def _convert(self, name: str, key: str, value: Any, annotation: Any, part: Callable[[Any], object]) -> Any:
        if key in _LISTS and isinstance(value, str):
            value = value.split("+")
        if annotation is Labeler:
            return part(value)
        if annotation == list[Labeler] and isinstance(value, list):
            return [part(item) for item in value]
        if isinstance(value, str) and self._is_path(key, value):
            value = str(self.home / Path(value).expanduser())
        return _validated(name, key, value, annotation)

    def _is_path(self, key: str, value: str) -> bool:
        path = self.home / Path(value).expanduser()
        return key in ("folder", "path") or (key == "prompt" and path.is_file()) or (key == "model" and path.is_dir())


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
