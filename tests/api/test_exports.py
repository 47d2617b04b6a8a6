import inspect

import newsvane


def test_every_public_function_shows_its_signature():
    public = [getattr(newsvane, name) for name in newsvane.__all__] + list(vars(newsvane.Project).values())
    signatures = {item.__qualname__: inspect.signature(item) for item in public if inspect.isfunction(item)}
    assert "out" in signatures["Project.audit"].parameters
    assert "out" in signatures["train_impact"].parameters
