import subprocess
import sys
import textwrap

from hpcpkg.build.log_parser import first_error


def test_a_long_traceback_is_shown_by_its_exception():
    calls = "".join(f"def f{n}(): f{n + 1}()\n" for n in range(20))
    code = f"{calls}def f20(): import nosuch\ntry: import handled\nexcept ImportError: f0()"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    under_pip = textwrap.indent(f"{output}error: subprocess-exited-with-error\n", "  ")
    for printed in (output, f"{output}more\n", under_pip):
        shown = first_error(f"\n==> python setup.py\n{printed}")
        marked = [line[1:].strip() for line in shown if line.startswith(">")]
        assert marked == ["ModuleNotFoundError: No module named 'nosuch'"]
