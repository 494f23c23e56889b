"""A small repository in Spack's format, with a build system of its own."""

import textwrap

from hpcpkg_spack.format import SpackFormat
from hpcpkg_spack.names import class_name, folder_name
from support.archives import make_tarball

HEADER = """\
import os

from spack_repo.toy.build_systems.generic import Package
from spack_repo.toy.build_systems import script
from spack_repo.toy.build_systems.script import ScriptPackage

from spack.package import *
"""

SCRIPT = '''
from spack.package import *


class ScriptPackage(PackageBase):
    default_buildsystem = "script"
    build_system("script")

    def flags_to_build_system_args(self, flags):
        self.script_flags = flags["ldlibs"]


@register_builder("script")
class ScriptBuilder(BuilderWithDefaults):
    """Runs ./setup, and then the script that it wrote."""

    phases = ("setup", "build", "install")
    package_methods = ("setup_args",)
    package_attributes = ("product",)
    product = "out"

    def setup_args(self):
        return ["default"]

    def setup(self, pkg, spec, prefix):
        Executable("./setup")(*self.setup_args(), *pkg.script_flags)

    def build(self, pkg, spec, prefix):
        which("sh", required=True)("build.sh", output=self.product)

    def install(self, pkg, spec, prefix):
        install(self.product, prefix)
'''
SETUP = {"setup": '#!/bin/sh\necho "echo $*" > build.sh\n'}


class SpackRepo:
    def __init__(self, folder, namespace="toy"):
        self.top = folder / f"{namespace}-checkout"
        self.root = self.top / "repos/spack_repo" / namespace
        self.write("repo.yaml", f"repo:\n  namespace: {namespace}\n  api: v2.2\n")
        self.write("build_systems/generic.py", "from spack.package import Package\n")
        self.write("build_systems/script.py", SCRIPT)
        (self.root / "packages").mkdir()

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def recipe(self, name, body="", *, base="Package", files=None, before="", after=""):
        """Write a recipe. With ``files`` it has a version 1.0, with that source."""
        body = textwrap.dedent(body)
        if files:
            archive = self.top / f"{name}-1.0.tar.gz"
            digest = make_tarball(archive, files)
            body = f"url = {archive.as_uri()!r}\nversion('1.0', sha256={digest!r})\n{body}"
        definition = f"class {class_name(name)}({base}):\n{textwrap.indent(body, '    ')}"
        parts = [HEADER, textwrap.dedent(before), definition, textwrap.dedent(after)]
        return self.write(f"packages/{folder_name(name)}/package.py", "\n".join(parts))

    def read(self, name):
        return SpackFormat().read(SpackFormat().locate(self.top), name)
