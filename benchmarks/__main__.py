"""Produce every figure in the docs. Each benchmark's go to out/benchmarks/NAME.json as soon as it ends."""

import argparse
import subprocess
import sys
from pathlib import Path

RESULTS = Path("out/benchmarks")


def all_names() -> list[str]:
    modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    return [module.stem for module in modules if "\ndef run(" in module.read_text(encoding="utf-8")]


def run_each(names: list[str]) -> list[str]:
    """Run them all, whichever fail. Returns those that did."""
    RESULTS.mkdir(parents=True, exist_ok=True)
    failed = []
    for name in names:
        # Each has a process to itself, so that one's threads and memory do not colour the next one's timings.
        done = subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], stdout=subprocess.PIPE, text=True)
        if done.returncode:
            failed.append(name)
        else:
            (RESULTS / f"{name}.json").write_text(done.stdout, encoding="utf-8")
        print(f"# {name}\n{done.stdout}", flush=True)
    return failed


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"all, if none is given: {', '.join(all_names())}")
    names = parser.parse_args().names or all_names()
    if unknown := sorted(set(names) - set(all_names())):
        parser.error(f"there is no benchmark {', '.join(unknown)}. Choose from {', '.join(all_names())}.")
    if failed := run_each(names):
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
