import re

from hpcpkg.package import Found, Package, conflicts, debian, depends_on, license, variant, version


class Perl(Package):
    """The Perl 5 language."""

    homepage = "https://www.perl.org"
    url = "https://www.cpan.org/src/5.0/perl-{version}.tar.gz"
    tags = ("build-tools",)
    executables = (r"^perl$",)

    license("Artistic-1.0-Perl OR GPL-1.0-or-later")

    version(
        "5.42.3",
        sha256="c9387e1473a1866935cb047ece7c2e0a80767a3acdecb79d4a375f8a95970ddc",
        url="https://www.cpan.org/src/5.0/perl-5.42.3.tar.xz",
        sources=[
            debian(
                "perl",
                "perl_5.42.3.orig.tar.xz",
                sha256="c9387e1473a1866935cb047ece7c2e0a80767a3acdecb79d4a375f8a95970ddc",
                suite="sid",
            )
        ],
    )
    version("5.42.0", sha256="e093ef184d7f9a1b9797e2465296f55510adb6dab8842b0c3ed53329663096dc")
    version("5.40.2", sha256="10d4647cfbb543a7f9ae3e5f6851ec49305232ea7621aed24c7cfbb0bef4b70d")
    version(
        "5.40.1",
        sha256="dfa20c2eef2b4af133525610bbb65dd13777ecf998c9c5b1ccf0d308e732ee3f",
        url="https://www.cpan.org/src/5.0/perl-5.40.1.tar.xz",
        sources=[
            debian(
                "perl",
                "perl_5.40.1.orig.tar.xz",
                sha256="dfa20c2eef2b4af133525610bbb65dd13777ecf998c9c5b1ccf0d308e732ee3f",
                suite="trixie",
            )
        ],
    )
    version(
        "5.36.0",
        sha256="e26085af8ac396f62add8a533c3a0ea8c8497d836f0689347ac5abd7b7a4e00a",
        sources=[
            debian(
                "perl",
                "perl_5.36.0.orig.tar.xz",
                sha256="0f386dccbee8e26286404b2cca144e1005be65477979beb9b1ba272d4819bcf0",
            )
        ],
    )

    variant("threads", default=True, description="Support interpreter threads")

    depends_on("c", type="build")
    depends_on("gmake", type="build")

    conflicts("%nvhpc@:20.11", msg="these releases of NVIDIA's compiler cannot build it")

    def configure(self, ctx):
        ctx.run(
            *("sh", "Configure", "-des", f"-Dprefix={ctx.prefix}", f"-Dcc={ctx.env['CC']}"),
            "-Dusethreads" if ctx.spec.satisfies("+threads") else "-Uusethreads",
            "-Dman1dir=none",
            "-Dman3dir=none",
            # Left to itself, Configure links the host's libcrypt and every dbm that it finds.
            "-Dlibs=-lpthread -ldl -lm -lutil -lc",
            "-Ud_crypt",
            "-Ud_crypt_r",
            "-Dnoextensions=DB_File GDBM_File NDBM_File ODBM_File",
        )

    def build(self, ctx):
        ctx.run("make")

    def install(self, ctx):
        ctx.run("make", "install")

    def test(self, ctx):
        program = "use POSIX; print floor(42.5)"
        ctx.expect("42", ctx.output(ctx.prefix / "bin/perl", "-e", program))

    def detect(self, probe):
        # Some systems ship the interpreter without the standard modules that builds use.
        modules = ("-MData::Dumper", "-MFile::Copy", "-MGetopt::Long")
        report = probe.output(*modules, "-MConfig", "-e", 'print "$^V $Config{usethreads}"')
        found = re.search(r"^v(5\.\d+\.\d+) (define)?$", report, re.MULTILINE)
        return Found(found[1], "+threads" if found[2] else "~threads") if found else None
