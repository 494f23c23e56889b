"""The only module that a recipe needs to import. Every name in ``__all__`` is stable."""

from hpcpkg.model.envops import EnvChanges
from hpcpkg.model.receipt import Offer
from hpcpkg.model.version import Version
from hpcpkg.recipe.binaries import add_run_paths, binaries, header_version, install_library, manual
from hpcpkg.recipe.context import Context, RecipeError
from hpcpkg.recipe.cuda import CudaLinkPackage, CudaPackage, CudaPrebuiltPackage
from hpcpkg.recipe.directives import (
    conflicts,
    default_args,
    default_variants,
    depends_on,
    extends,
    faulty,
    license,
    patch,
    provides,
    redistribute,
    requires,
    resource,
    variant,
    version,
    when,
)
from hpcpkg.recipe.fabrics import prefer_fabric_provider
from hpcpkg.recipe.package import Found, Package, Probe
from hpcpkg.recipe.smoke import ON_THIS_HOST, run_program
from hpcpkg.recipe.sources import archive, conda, debian, pypi
from hpcpkg.recipe.systems.autotools import AutotoolsPackage
from hpcpkg.recipe.systems.bundle import BundlePackage
from hpcpkg.recipe.systems.cmake import CMakePackage
from hpcpkg.recipe.systems.makefile import MakefilePackage
from hpcpkg.recipe.systems.meson import MesonPackage
from hpcpkg.recipe.systems.python import PythonPackage
from hpcpkg.recipe.variants import (
    any_combination_of,
    auto_or_any_combination_of,
    conditional,
    disjoint_sets,
)
from hpcpkg.recipe.vendor import VendorCompiler, VendorMpi
from hpcpkg.recipe.wheels import wheels

__all__ = [
    "ON_THIS_HOST",
    "AutotoolsPackage",
    "BundlePackage",
    "CMakePackage",
    "Context",
    "CudaLinkPackage",
    "CudaPackage",
    "CudaPrebuiltPackage",
    "EnvChanges",
    "Found",
    "MakefilePackage",
    "MesonPackage",
    "Offer",
    "Package",
    "Probe",
    "PythonPackage",
    "RecipeError",
    "VendorCompiler",
    "VendorMpi",
    "Version",
    "add_run_paths",
    "any_combination_of",
    "archive",
    "auto_or_any_combination_of",
    "binaries",
    "conda",
    "conditional",
    "conflicts",
    "debian",
    "default_args",
    "default_variants",
    "depends_on",
    "disjoint_sets",
    "extends",
    "faulty",
    "header_version",
    "install_library",
    "license",
    "manual",
    "patch",
    "prefer_fabric_provider",
    "provides",
    "pypi",
    "redistribute",
    "requires",
    "resource",
    "run_program",
    "variant",
    "version",
    "wheels",
    "when",
]
