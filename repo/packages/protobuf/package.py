import re

from hpcpkg.package import (
    CMakePackage,
    Found,
    debian,
    depends_on,
    license,
    run_program,
    variant,
    version,
)


class Protobuf(CMakePackage):
    """Protocol Buffers: compiles schemas into code that reads and writes messages."""

    homepage = "https://protobuf.dev"
    git = "https://github.com/protocolbuffers/protobuf.git"
    url = "https://github.com/protocolbuffers/protobuf/archive/v{version}.tar.gz"
    executables = (r"^protoc$",)
    link_libraries = ("libprotobuf",)

    license("BSD-3-Clause")

    # From 21 on, releases dropped the "3." that their C++ library still reports.
    version(
        "21.12",
        sha256="930c2c3b5ecc6c9c12615cf5ad93f1cd6e12d0aba862b572e076259970ac3a53",
        sources=[
            debian(
                "protobuf",
                "protobuf_3.21.12.orig.tar.gz",
                sha256="930c2c3b5ecc6c9c12615cf5ad93f1cd6e12d0aba862b572e076259970ac3a53",
                suite="trixie",
            )
        ],
    )
    version("21.9", sha256="1add10f9bd92775b91f326da259f243881e904dd509367d5031d4c782ba82810")
    version("21.7", sha256="ce2fbea3c78147a41b2a922485d283137845303e5e1b6cbd7ece94b96ade7031")

    variant("shared", default=True, description="Build shared libraries")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("zlib-api")

    def patch(self, ctx):
        # The gold linker hides these symbols, which generated code needs, as they are C names.
        for library in ("libprotobuf", "libprotobuf-lite", "libprotoc"):
            ctx.replace(f"src/{library}.map", r"^  global:$", "  global:\n    descriptor_table_*;")

    def cmake_args(self, ctx):
        return [
            self.define_from_variant(ctx, "protobuf_BUILD_SHARED_LIBS", "shared"),
            self.define("protobuf_BUILD_TESTS", False),
            self.define("protobuf_WITH_ZLIB", True),
            self.define("CMAKE_POSITION_INDEPENDENT_CODE", True),
        ]

    def test(self, ctx):
        ctx.write("job.proto", 'syntax = "proto3"; message Job { string name = 1; int32 n = 2; }')
        ctx.run(ctx.prefix / "bin/protoc", "--cpp_out=.", "job.proto")
        printed = run_program(self, ctx, "check.cpp", "job.pb.cc", "-I.", "-pthread")
        ctx.expect("train on 128 nodes", printed)

    def detect(self, probe):
        found = re.search(r"libprotoc (?:3\.(?=2[1-9]))?(\d[\d.]*)", probe.output("--version"))
        has_headers = (probe.prefix / "include/google/protobuf/message.h").exists()
        return Found(found[1]) if found and has_headers else None
