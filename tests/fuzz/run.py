"""Fuzzes one reader for a while: `PYTHONPATH=tests python -m fuzz.run TARGET SECONDS [SEED]`.

Where atheris is installed, coverage guides the search. Each distinct fault is printed once.
"""

import json
import sys
import tempfile
import time
import traceback
from contextlib import nullcontext, suppress
from pathlib import Path
from random import Random

try:
    import atheris
except ImportError:
    atheris = None

with atheris.instrument_imports(include=["hpcpkg"]) if atheris else nullcontext():
    from fuzz.targets import TARGETS
    from hpcpkg.config import reader


def tree_of(value):
    if isinstance(value, dict):
        return [1, {key: tree_of(item) for key, item in value.items()}]
    if isinstance(value, list):
        return [1, list(map(tree_of, value))]
    return [1, value if value is None else str(value)]


def read_quickly(data, file, read_yaml=reader.read_yaml):
    """A stand-in that spares plain JSON the YAML parser, which would take most of the time."""
    if data.startswith(b"{\n") and b"\\u0000" not in data and b"\\ud" not in data.lower():
        with suppress(ValueError):
            return tree_of(json.loads(data.decode("ascii")))
    return read_yaml(data, file)


def main(name, seconds, seed="1"):
    target, folder, seen = TARGETS[name], Path(tempfile.mkdtemp(prefix="fuzz-")), set()
    reader.read_yaml = read_quickly

    def attempt(data):
        try:
            target.check(folder, data)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if "/hpcpkg/" in frame.filename] or frames
            fault = f"{type(error).__name__} at {own[-1].filename}:{own[-1].lineno}"
            if fault not in seen:
                seen.add(fault)
                (kept := folder / f"fault-{len(seen)}").write_bytes(data)
                print(f"FAULT {fault}: {ascii(str(error))[:200]}; input in {kept}", flush=True)

    if atheris:
        (corpus := folder / "corpus").mkdir()
        for number, sample in enumerate(target.samples):
            (corpus / str(number)).write_bytes(sample)

        def mutate(data, longest, seed):
            changed = (
                target.mutate(Random(seed), data) if seed % 8 else atheris.Mutate(data, longest)
            )
            return changed[:longest]

        options = [f"-max_total_time={seconds}", f"-seed={seed}", "-max_len=16000", "-timeout=20"]
        options += [f"-artifact_prefix={folder}/", str(corpus)]
        atheris.Setup([name, *options], attempt, custom_mutator=mutate)
        atheris.Fuzz()
    random, end = Random(seed), time.process_time() + float(seconds)
    while time.process_time() < end:
        attempt(target.mutate(random, random.choice(target.samples)))
    return bool(seen)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
