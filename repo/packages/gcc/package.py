import re

from hpcpkg.package import (
    AutotoolsPackage,
    Found,
    conflicts,
    debian,
    depends_on,
    license,
    provides,
    variant,
    version,
)

# For each command, its role and its value of `languages`.
DRIVERS = {"gcc": ("c", "c"), "g++": ("cxx", "c++"), "gfortran": ("fortran", "fortran")}
VARIABLES = {"c": "CC", "cxx": "CXX", "fortran": "FC"}
PROGRAMS = {
    "c": ("answer.c", '#include <stdio.h>\nint main(void) { printf("%d", 6 * 7); }\n'),
    "cxx": ("answer.cpp", "#include <iostream>\nint main() { std::cout << 6 * 7; }\n"),
    "fortran": ("answer.f90", "print *, 6 * 7\nend\n"),
}


class Gcc(AutotoolsPackage):
    """The GNU compilers for C, C++ and Fortran."""

    homepage = "https://gcc.gnu.org"
    urls = (
        "https://ftp.gnu.org/gnu/gcc/gcc-{version}/gcc-{version}.tar.xz",
        "https://ftpmirror.gnu.org/gcc/gcc-{version}/gcc-{version}.tar.xz",
        "https://mirrors.kernel.org/gnu/gcc/gcc-{version}/gcc-{version}.tar.xz",
    )
    tags = ("compiler",)
    executables = (r"^(gcc|g\+\+|gfortran)(-\d+(\.\d+)*)?$",)

    license("GPL-3.0-or-later WITH GCC-exception-3.1")

    version("15.2.0", sha256="438fd996826b0c82485a29da03a72d71d6e3541a83ec702df4271f6fe025d24e")
    version(
        "14.3.0",
        sha256="e0dc77297625631ac8e50fa92fffefe899a4eb702592da5c32ef04e2293aca3a",
        preferred=True,
    )
    version(
        "14.2.0",
        sha256="a7b39bc69cbf9e25826c5a60ab26477001f7c08d85cec04bc0e29cabed6f3cc9",
        sources=[
            debian(
                "gcc-14",
                "gcc-14_14.2.0.orig.tar.gz",
                sha256="e162a5ef3f0077ecae598c6556908d2ab80841532df3398072a96a6df6e6aa29",
                suite="trixie",
            )
        ],
    )
    version("13.4.0", sha256="9c4ce6dbb040568fdc545588ac03c5cbc95a8dbf0c7aa490170843afb59ca8f5")
    version("12.5.0", sha256="71cd373d0f04615e66c5b5b14d49c1a4c1a08efa7b30625cd240b11bab4062b3")
    version("11.5.0", sha256="a6e21868ead545cf87f0c01f84276e4b5281d672098591c1c896241f09363478")
    version("10.5.0", sha256="25109543fdf46f397c347b5d8b7a2c7e5694a5a51cce4b9c6e1ea8a71ca307c1")

    variant(
        "languages",
        default="c,c++,fortran",
        values=("c", "c++", "fortran"),
        multi=True,
        description="The compilers to build",
    )
    variant("bootstrap", default=False, description="Build three times, the last two with itself")

    provides("c", when="languages=c")
    provides("cxx", when="languages=c++")
    provides("fortran", when="languages=fortran")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("gmp@4.3.2:")
    depends_on("mpfr@3.1:")
    depends_on("mpc@1.0.1:")

    conflicts(
        "host_glibc=2.42:",
        when="@:14.3 languages=c++",
        msg="its libsanitizer needs struct termio, which glibc 2.42 removed",
    )

    def patch(self, ctx):
        # Debian's archive holds upstream's, and has emptied the manual, which make then rejects.
        for inner in ctx.source.glob("gcc-*-dfsg.tar.xz"):
            ctx.run("tar", "-xf", inner, "--strip-components=1", "--no-same-owner")
            ctx.replace("gcc/Makefile.in", r"^doc: .*", "doc:")
            ctx.replace("gcc/Makefile.in", "install-cpp install-man install-info ", "install-cpp ")

    def configure(self, ctx):
        ctx.build_dir.mkdir(exist_ok=True)
        args = [f"--prefix={ctx.prefix}", *self.configure_args(ctx)]
        ctx.run(ctx.source / "configure", *args, cwd=ctx.build_dir)

    def configure_args(self, ctx):
        bootstrap = "enable" if ctx.spec.satisfies("+bootstrap") else "disable"
        libraries = {name: ctx.dependency(name) for name in ("gmp", "mpfr", "mpc")}
        # Later stages are linked by the new compiler, which knows nothing of the build's RPATHs.
        rpaths = [f"-Wl,-rpath,{each.prefix}/lib" for each in libraries.values()]
        link_flags = " ".join(["-static-libstdc++", "-static-libgcc", *rpaths])
        return [
            f"--enable-languages={','.join(ctx.spec.variants['languages'])}",
            f"--{bootstrap}-bootstrap",
            *(f"--with-{name}={each.prefix}" for name, each in libraries.items()),
            f"--with-stage1-ldflags={link_flags}",
            f"--with-boot-ldflags={link_flags}",
            "--disable-libstdcxx-pch",
            "--disable-multilib",
            "--disable-nls",
            "--without-isl",
            "--without-zstd",
            "MAKEINFO=missing",
            # The default adds -g, which is a gigabyte of symbols for the compiler itself.
            "CFLAGS=-O2",
            "CXXFLAGS=-O2",
        ]

    def build(self, ctx):
        ctx.run("make", cwd=ctx.build_dir)

    def install(self, ctx):
        ctx.run("make", "install", cwd=ctx.build_dir)
        for archive in ctx.prefix.glob("lib*/**/*.la"):
            archive.unlink()
        # This edited copy of glibc's header is not needed, and goes stale when glibc is upgraded.
        for header in ctx.prefix.glob("lib*/gcc/**/include-fixed/**/pthread.h"):
            header.unlink()
        # Without a specs file, programs would run with the host's older libstdc++.
        gcc = ctx.prefix / "bin/gcc"
        runtime = ctx.prefix / ("lib64" if (ctx.prefix / "lib64").is_dir() else "lib")
        folder = ctx.output(gcc, "-print-libgcc-file-name").strip().rpartition("/")[0]
        rule = f"*link_libgcc:\n+ %{{!static:%{{!static-pie:-rpath {runtime}}}}}\n\n"
        ctx.write(f"{folder}/specs", ctx.output(gcc, "-dumpspecs") + rule)

    def commands(self, ctx):
        return {
            role: ctx.prefix / "bin" / command
            for command, (role, language) in DRIVERS.items()
            if language in ctx.spec.variants["languages"]
        }

    def run_environment(self, ctx, env):
        if not ctx.spec.node.external:
            for role, command in self.commands(ctx).items():
                env.set(VARIABLES[role], command)

    def test(self, ctx):
        for role, compiler in self.offer(ctx).commands.items():
            ctx.run(compiler, ctx.write(*PROGRAMS[role]), "-o", "answer")
            ctx.expect("42", ctx.output("./answer"))

    def detect(self, probe):
        # Some systems install clang under gcc's name. -dumpfullversion came with GCC 7.
        if "Free Software Foundation" not in probe.output("--version"):
            return None
        number = re.match(r"\d+(\.\d+)+", probe.output("-dumpfullversion", "-dumpversion"))
        role, language = DRIVERS.get(probe.path.name.partition("-")[0], DRIVERS["gcc"])
        compilers = {"compilers": {role: probe.path}}
        return number and Found(number[0], f"languages:={language}", attributes=compilers)
