"""The brief: the few headlines that matter, and an account of all the others."""

from newsvane.reports.brief.building import Edition, build_brief
from newsvane.reports.brief.writing import Brief, write_brief

__all__ = ["Brief", "Edition", "build_brief", "write_brief"]
