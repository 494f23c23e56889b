from hpcpkg.package import Package, conda, license, run_program, version

# Upstream renamed its CMake file and its target in 1.3.1. This one answers to both names.
CMAKE_CONFIG = """\
if(NOT TARGET cereal)
  get_filename_component(_cereal "${CMAKE_CURRENT_LIST_DIR}/../../../include" ABSOLUTE)
  foreach(_name cereal cereal::cereal)
    add_library(${_name} INTERFACE IMPORTED)
    set_target_properties(${_name} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${_cereal}")
  endforeach()
endif()
"""

CMAKE_VERSION = """\
set(PACKAGE_VERSION {version})
if(NOT PACKAGE_FIND_VERSION VERSION_GREATER PACKAGE_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
"""


class Cereal(Package):
    """C++ headers that save objects as binary, XML or JSON, and load them again."""

    homepage = "https://uscilab.github.io/cereal/"
    git = "https://github.com/USCiLab/cereal.git"
    url = "https://github.com/USCiLab/cereal/archive/v{version}.tar.gz"

    license("BSD-3-Clause")

    version(
        "1.3.2",
        sha256="16a7ad9b31ba5880dac55d62b5d6f243c3ebc8d46a3514149e56b5e7ea81f85f",
        sources=[
            conda(
                "cereal-1.3.2-hd8ed1ab_1.conda",
                sha256="c32c97e0238aa0a9c480ca2cdffbbe1d898298f4e50ec19b21df87ebf3ad12f2",
            )
        ],
    )
    version("1.3.0", sha256="329ea3e3130b026c03a4acc50e168e7daff4e6e661bc6a7dfec0d77b570851d5")

    def patch(self, ctx):
        # Clang 19 refuses the keyword `template` before a name that has no template arguments.
        ctx.replace("include/cereal/types/tuple.hpp", r"::template apply\(", "::apply(")
        if ctx.spec.satisfies("@1.3.0"):
            # In C++20 a class with a copy constructor is no aggregate, so it needs a default one.
            ctx.replace(
                "include/cereal/details/static_object.hpp",
                r"^[ \t]+(?=LockGuard\(LockGuard const &\) = default;)",
                "LockGuard() = default; ",
            )

    def install(self, ctx):
        ctx.copy("include/cereal", "include/cereal")
        folder = ctx.prefix / "share/cmake/cereal"
        ctx.write(folder / "cereal-config.cmake", CMAKE_CONFIG)
        ctx.write(
            folder / "cereal-config-version.cmake", CMAKE_VERSION.format(version=ctx.spec.version)
        )

    def test(self, ctx):
        ctx.expect('"answer": 42', run_program(self, ctx, "check.cpp"))
