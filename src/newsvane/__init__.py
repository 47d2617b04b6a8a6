"""Which headlines matter for a stock, and whether that signal predicts returns."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from newsvane.core.errors import InputError, NewsvaneError
from newsvane.core.reading import Reading

if TYPE_CHECKING:
    from newsvane.api.annotation import annotate
    from newsvane.api.auditing import audit
    from newsvane.api.commitments import list_claims, register_claim, start_trial, sweep
    from newsvane.api.comparing import compare
    from newsvane.api.demonstration import demo
    from newsvane.api.distilling import train_builtin, train_impact
    from newsvane.api.insider_flow import insiders
    from newsvane.api.labelling import label, label_file
    from newsvane.api.leakage_study import leakage
    from newsvane.api.projects import Project
    from newsvane.api.reactions import predict, train_reaction
    from newsvane.api.text_studies import lexicon, topics
    from newsvane.labelers.protocol import Labeler, LabelerInfo

__version__ = "0.1.0"

# Imported on first use, so that `newsvane --help` does not wait for Polars.
_HOMES = {
    "Labeler": "labelers.protocol",
    "LabelerInfo": "labelers.protocol",
    "Project": "api.projects",
    "annotate": "api.annotation",
    "audit": "api.auditing",
    "compare": "api.comparing",
    "demo": "api.demonstration",
    "insiders": "api.insider_flow",
    "label": "api.labelling",
    "label_file": "api.labelling",
    "leakage": "api.leakage_study",
    "lexicon": "api.text_studies",
    "list_claims": "api.commitments",
    "register_claim": "api.commitments",
    "start_trial": "api.commitments",
    "sweep": "api.commitments",
    "predict": "api.reactions",
    "topics": "api.text_studies",
    "train_builtin": "api.distilling",
    "train_impact": "api.distilling",
    "train_reaction": "api.reactions",
}

__all__ = [
    "InputError",
    "Labeler",
    "LabelerInfo",
    "NewsvaneError",
    "Project",
    "Reading",
    "annotate",
    "audit",
    "compare",
    "demo",
    "insiders",
    "label",
    "label_file",
    "leakage",
    "lexicon",
    "list_claims",
    "predict",
    "register_claim",
    "start_trial",
    "sweep",
    "topics",
    "train_builtin",
    "train_impact",
    "train_reaction",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'newsvane' has no attribute {name!r}")
    return getattr(import_module(f"newsvane.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
