import pytest
import typer
from typer.testing import CliRunner

from newsvane import InputError, Reading
from newsvane.cli.reading import reads_files


def run(line, without=()):
    app, received = typer.Typer(), []

    @app.command()
    @reads_files(without)
    def command(file: str, reading: Reading = Reading(), seed: int = 0):
        received.append((file, reading, seed))

    return CliRunner().invoke(app, line, catch_exceptions=False).exit_code, received


def test_the_options_arrive_as_one_reading():
    line = "f --timezone UTC --column Headline=a=b --column ticker=T --date-order dmy --decimal comma --encoding cp1252"
    wanted = Reading("UTC", {"headline": "a=b", "ticker": "T"}, "dmy", "comma", "cp1252")
    assert run(f"{line} --seed 3") == (0, [("f", wanted, 3)])


def test_a_command_offers_only_the_options_that_it_uses():
    assert run("f", without=["timezone"]) == (0, [("f", Reading(), 0)])
    assert run("f --timezone UTC", without=["timezone"]) == (2, [])


def test_a_column_needs_its_role():
    with pytest.raises(InputError, match="ROLE=NAME"):
        run("f --column Text")
