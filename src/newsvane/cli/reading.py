"""The options that say how users' files are read. A command takes them as one `Reading`."""

import inspect
from collections.abc import Callable, Collection
from functools import wraps
from typing import Annotated, Any

import typer

from newsvane.core.errors import InputError
from newsvane.core.reading import Reading

_Command = Callable[..., None]


def _reading(
    timezone: Annotated[
        str | None, typer.Option(help="Zone of times that carry none, such as UTC or America/New_York.")
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=NAME", help="Name a column yourself, such as headline=Text; repeatable."),
    ] = None,
    date_order: Annotated[
        str | None, typer.Option(metavar="dmy|mdy|ymd", help="How to read dates such as 03/04/2024.")
    ] = None,
    decimal: Annotated[
        str | None, typer.Option(metavar="point|comma", help="The decimal mark in numbers such as 1,234.")
    ] = None,
    encoding: Annotated[str, typer.Option(help="Encoding of text files, such as cp1252 or utf-16.")] = "utf-8",
) -> Reading:
    columns = {}
    for given in column or ():
        role, equals, name = given.partition("=")
        if not equals:
            raise InputError(f"--column takes ROLE=NAME, such as headline=Text, not {given!r}.")
        columns[role.strip().lower()] = name
    return Reading(timezone=timezone, columns=columns, date_order=date_order, decimal=decimal, encoding=encoding)


def reads_files(without: Collection[str] = ()) -> Callable[[_Command], _Command]:
    """Show the reading options in place of a command's `reading` parameter, less those it has no use for."""
    offered = [option for option in inspect.signature(_reading).parameters.values() if option.name not in without]

    def decorate(command: _Command) -> _Command:
        @wraps(command)
        def run(**given: Any) -> None:
            reading = _reading(**{option.name: given.pop(option.name) for option in offered})
            command(reading=reading, **given)

        own = inspect.signature(command).parameters.values()
        shown = [each for option in own for each in (offered if option.name == "reading" else [option])]
        run.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
        return run

    return decorate
