import re
import subprocess
import sys

from support import CHECKOUT
from support.recipes import script


def test_the_documented_example(site):
    code = "mkdir $PREFIX/bin; cd $PREFIX/bin; printf '#!/bin/sh\\necho hi' >greeter; chmod +x *"
    script(site, "greeter", code)
    example = re.search(
        r"```python\n(.*?)```", (CHECKOUT / "docs/reference/api.md").read_text(), re.S
    )[1]
    printed = subprocess.check_output([sys.executable, "-u", "-c", example], env=site.environ)
    assert printed.decode().split() == [str(site.prefix("greeter")), "hi"]
