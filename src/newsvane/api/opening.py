"""Opens a project without making work on plain files wait for the store's imports."""

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from newsvane.api.projects import Project


def open_project(folder: str | PathLike[str]) -> Project:
    from newsvane.api.projects import Project

    return Project(folder)
