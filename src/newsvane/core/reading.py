"""A user's say in how their files are read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from newsvane.core.errors import InputError


@dataclass(frozen=True)
class Reading:
    """Settles what a file leaves open. Every field is optional."""

    timezone: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """Column names by role, such as `{"headline": "Text"}`."""
    date_order: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    columns_required: bool = field(default=True, repr=False)

    def __post_init__(self) -> None:
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise InputError(f"--date-order must be dmy, mdy or ymd, not {self.date_order!r}.")
        if self.decimal not in (None, "point", "comma"):
            raise InputError(f"--decimal must be point or comma, not {self.decimal!r}.")

    def for_other_file(self) -> Self:
        """The same reading for a second file of the command, which need not have the columns named for the first."""
        return replace(self, columns_required=False)
