import re

from hpcpkg.package import Found, Package, conflicts, debian, depends_on, license, version


class Cmake(Package):
    """Generates build files from a portable description of a project."""

    homepage = "https://cmake.org"
    git = "https://gitlab.kitware.com/cmake/cmake.git"
    url = "https://github.com/Kitware/CMake/releases/download/v{version}/cmake-{version}.tar.gz"
    tags = ("build-tools",)
    executables = (r"^cmake$",)

    license("BSD-3-Clause")

    version("4.2.3", sha256="7efaccde8c5a6b2968bad6ce0fe60e19b6e10701a12fce948c2bf79bac8a11e9")
    version(
        "3.31.11",
        sha256="c0a3b3f2912b2166f522d5010ffb6029d8454ee635f5ad7a3247e0be7f9a15c9",
        preferred=True,
    )
    version(
        "3.31.6",
        sha256="653427f0f5014750aafff22727fb2aa60c6c732ca91808cfb78ce22ddd9e55f0",
        sources=[
            debian(
                "cmake",
                "cmake_3.31.6.orig.tar.gz",
                sha256="653427f0f5014750aafff22727fb2aa60c6c732ca91808cfb78ce22ddd9e55f0",
                suite="trixie",
            )
        ],
    )
    version("3.27.9", sha256="609a9b98572a6a5ea477f912cffb973109ed4d0a6a6b3f9e2353d2cdc048708e")
    version(
        "3.25.1",
        sha256="1c511d09516af493694ed9baf13c55947a36389674d657a2d5e0ccedc6b291d8",
        sources=[
            debian(
                "cmake",
                "cmake_3.25.1.orig.tar.gz",
                sha256="1c511d09516af493694ed9baf13c55947a36389674d657a2d5e0ccedc6b291d8",
            )
        ],
    )

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("gmake", type="build")

    conflicts("%nvhpc", msg="NVIDIA's compiler cannot build the libraries that it bundles")

    def patch(self, ctx):
        # The bundled curl links the host's libidn2 if it has one, and no option says otherwise.
        curl = "Utilities/cmcurl/CMakeLists.txt"
        ctx.replace(curl, r"^set\(USE_LIBIDN2 ON\)", "set(USE_LIBIDN2 OFF)")

    def configure(self, ctx):
        ctx.run(
            "./bootstrap",
            f"--prefix={ctx.prefix}",
            f"--parallel={ctx.jobs}",
            "--no-system-libs",
            "--no-qt-gui",
            "--",
            "-DCMAKE_BUILD_TYPE=Release",
            "-DBUILD_TESTING=OFF",
            "-DBUILD_CursesDialog=OFF",
            "-DCMAKE_USE_OPENSSL=OFF",  # only file(DOWNLOAD) needs it, and builds download nothing
        )

    def build(self, ctx):
        ctx.run("make")

    def install(self, ctx):
        ctx.run("make", "install")

    def test(self, ctx):
        script = ctx.write("check.cmake", 'math(EXPR n "6 * 7")\nmessage(STATUS "answer ${n}")\n')
        ctx.expect("answer 42", ctx.output(ctx.prefix / "bin/cmake", "-P", script))

    def detect(self, probe):
        found = re.match(r"cmake version (\d[\d.]*)", probe.output("--version"))
        return Found(found[1]) if found else None
