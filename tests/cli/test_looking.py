import pytest


@pytest.fixture
def greeter(site):
    body = """
        __doc__ = "Waves at everyone."
        variant("mpi", default=True, description="From every rank")
        depends_on("mpi", when="+mpi")
        provides("greeting@:2", when="@1")
        provides("greeting@3", when="@2")
        """
    site.recipe("greeter", body, versions=["1.0", "2.0"])
    return site


def cells(text):
    return [line.split() for line in text.splitlines()]


@pytest.mark.slow
def test_list(greeter):
    assert greeter.run("list", "REET").stdout == "greeter\n"
    assert greeter.run("list", "-d", "waves at").stdout == "greeter\n"
    assert "did you mean greeter" in greeter.run("list", "greter").stderr


@pytest.mark.slow
def test_info(greeter):
    rows = cells(greeter.run("info", "--all", "Greeter").stdout)
    assert rows.index(["2.0"]) < rows.index(["1.0"])
    assert ["mpi", "true", "false,", "true", "From", "every", "rank"] in rows
    assert ["mpi", "build,link", "when", "+mpi"] in rows
    assert "hpcpkg providers greeting" in greeter.run("info", "greeting", status=1).stderr


@pytest.mark.slow
def test_providers(greeter):
    assert ["greeting", "greeter"] in cells(greeter.run("providers").stdout)
    assert cells(greeter.run("providers", "greeting@3:").stdout) == [
        ["greeter", "greeting@3", "when", "@2"]
    ]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["instal"], 2, "did you mean install"),
        (["install", "--frehs", "zlib"], 2, "unrecognized arguments: --frehs"),
        (["install", "-j0", "zlib"], 2, "above 0"),
        (["install", ""], 2, "empty"),
        (["install", "zlib@@1"], 1, "  zlib@@1\n      ^\n"),
    ],
)
def test_mistakes(site, words, status, message):
    result = site.run(*words, status=status)
    assert message in result.stderr
    assert result.stdout == ""
