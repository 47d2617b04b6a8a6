"""The errors that newsvane raises on purpose."""

from importlib.util import find_spec

_EXTRA_MODULES = {"train": ("torch", "transformers", "onnx", "accelerate"), "ray": ("ray",)}


class NewsvaneError(Exception):
    """Base of every expected error. Its message names the cause and the next step."""


class InputError(NewsvaneError, ValueError):
    """A file, option or setting cannot be used as given."""


def require_extra(extra: str, purpose: str) -> None:
    """Raise with the install command unless the packages of an optional extra are present."""
    if any(find_spec(module) is None for module in _EXTRA_MODULES[extra]):
        raise NewsvaneError(
            f'{purpose} needs the `{extra}` extra. In the newsvane checkout, run: pip install ".[{extra}]"'
        )
