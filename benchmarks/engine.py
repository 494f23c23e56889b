"""CPU time and memory of a warm solve, and of hpcpkg's own work for each package installed.

Run it as `python benchmarks/engine.py`. It exits with 1 if a target is missed.
"""

import hashlib
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import HPCPKG, PYTHON_START, SPEC, measure

ROUNDS, CHAIN = 11, 30
LBANN = "lbann+cuda cuda_arch=70"

RECIPE = """\
from hpcpkg.package import Package, depends_on, version


class Link(Package):
    version("1.0", url={url!r}, sha256={sha256!r})
    depends_on("c", type="build")
    {dependency}

    def install(self, ctx):
        ctx.copy("lib", "lib")
"""


def write_chain(folder):
    """Packages that unpack an archive and copy one real shared library, and so compile nothing."""
    (folder / "source/lib").mkdir(parents=True)
    compile_library = ["cc", "-shared", "-xc", "-", "-o", folder / "source/lib/libone.so"]
    subprocess.run(compile_library, input=b"int one = 1;", check=True)
    archive = Path(shutil.make_archive(folder / "link", "gztar", folder, "source"))
    sha256 = hashlib.sha256(archive.read_bytes()).hexdigest()
    for number in range(CHAIN + 1):
        path = folder / f"repo/packages/link{number}/package.py"
        path.parent.mkdir(parents=True)
        dependency = f'depends_on("link{number - 1}")' if number else ""
        path.write_text(RECIPE.format(url=archive.as_uri(), sha256=sha256, dependency=dependency))
    (folder / "repo/repo.yaml").write_text("repo: {namespace: chain}\n")


def one_round(root):
    def installed(name):
        for part in ("store", "modules"):
            shutil.rmtree(root / part, ignore_errors=True)
        return measure([*HPCPKG, "install", name], root)

    return {
        "start": measure(PYTHON_START, root),
        "openmpi": measure([*SPEC, "openmpi"], root),
        "lbann": measure([*SPEC, LBANN], root),
        "refusal": measure([*SPEC, f"{LBANN} ^cuda@13"], root, status=1),
        "one": installed("link0"),
        "chain": installed(f"link{CHAIN}"),
    }


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_chain(folder)
        measure([*HPCPKG, "repo", "add", folder / "repo"], folder / "root")
        # The first round warms the index. The cases take turns, so a busy machine slows all alike.
        _, *rounds = (one_round(folder / "root") for _ in range(ROUNDS + 1))
    cpu = {case: statistics.median(each[case].seconds for each in rounds) for case in rounds[0]}
    overhead = (cpu["chain"] - cpu["one"]) / CHAIN
    memory = max(each["openmpi"].mebibytes for each in rounds)
    rows = [
        ("spec openmpi", cpu["openmpi"], cpu["start"], "python -c pass", 35),
        (f"spec {LBANN}", cpu["lbann"], cpu["openmpi"], "spec openmpi", 2),
        ("the same with ^cuda@13", cpu["refusal"], cpu["lbann"], "the line above", 3),
        ("install, for each package", overhead, cpu["start"], "python -c pass", 4),
    ]
    print(f"{'python -c pass':<30} {cpu['start'] * 1000:6.1f} ms")
    for label, seconds, unit, of, most in rows:
        ratio = f"{seconds / unit:5.2f} x {of} (at most {most})"
        print(f"{label:<30} {seconds * 1000:6.1f} ms  {ratio}")
    print(f"{'spec openmpi, peak memory':<30} {memory:6.1f} MiB (at most 150)")
    return int(memory > 150 or any(seconds / unit > most for _, seconds, unit, _, most in rows))


if __name__ == "__main__":
    sys.exit(main())
