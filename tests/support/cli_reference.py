"""Generates docs/cli.md: `python -m tests.support.cli_reference > docs/cli.md`."""

import typer

from newsvane.cli import app

INTRODUCTION = """# Command reference

Generated from the code. Results go to standard output or `--out`, and progress to standard error. Exit 0 is success,
1 a run that finished with failures (its outputs are still written), and 2 bad input or usage.
"""


def sections(command, name, parent=None):
    context = command.context_class(command, info_name=name, parent=parent, terminal_width=116, max_content_width=116)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for child_name, child in getattr(command, "commands", {}).items():
        yield from sections(child, child_name, context)


def reference():
    return "\n".join([INTRODUCTION, *sections(typer.main.get_command(app), "newsvane")])


if __name__ == "__main__":
    print(reference(), end="")
