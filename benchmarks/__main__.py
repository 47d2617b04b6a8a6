"""Produce every figure in the docs: `python -m benchmarks [NAME]...`. Results go to out/benchmarks/NAME.json."""

import subprocess
import sys
from pathlib import Path


def main() -> None:
    modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    names = sys.argv[1:] or [module.stem for module in modules if "\ndef run(" in module.read_text(encoding="utf-8")]
    folder = Path("out/benchmarks")
    folder.mkdir(parents=True, exist_ok=True)
    failed = []
    for name in names:
        # Each has a process to itself, so that one's threads and memory do not colour the next one's timings.
        done = subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], stdout=subprocess.PIPE, text=True)
        if done.returncode:
            failed.append(name)
        else:
            (folder / f"{name}.json").write_text(done.stdout, encoding="utf-8")
        print(f"# {name}\n{done.stdout}", flush=True)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


main()
