"""Reading and editing the pip list of a manifest."""

import pytest

from hpcpkg.base import limits
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.environments.pip_editing import add_requirements, remove_requirements
from support.environments import Folder

DIGEST = "ab" * 32


@pytest.fixture
def env(fresh_site):
    folder = Folder(fresh_site)
    (folder.path / "code").mkdir()
    (folder.path / "code/setup.py").touch()
    return folder


def test_requirements_files_are_read_as_people_save_them(env):
    (env.path / "lists").mkdir()
    (env.path / "lists/limits.txt").write_text("numpy<3\n")
    lines = [
        "\ufeff# Pinned.",
        "",
        "Some_Name[x]==1.0 \\",
        f"    --hash=sha256:{DIGEST}  # via nothing",
        "--extra-index-url=https://${USER}:${TOKEN}@example.org/simple",
        "-c limits.txt",
        "\t-e ../code[test]  ",
        "git+https://example.org/a.git#egg=a",
    ]
    (env.path / "lists/all.txt").write_bytes("\r\n".join(lines).encode())
    env.write("pip:\n- -r lists/all.txt\n- tomli; python_version < '3.11'\n- --pre")
    found = env.workspace().environment.pip_list
    assert found.lines(env.path) == (
        "Some_Name[x]==1.0",
        "--extra-index-url https://${USER}:${TOKEN}@example.org/simple",
        "-e ./code[test]",
        "git+https://example.org/a.git#egg=a",
        "tomli; python_version < '3.11'",
        "--pre",
    )
    assert found.hashes == {"some-name": (DIGEST,)}
    assert [(item.text, item.origin.line) for item in found.constraints] == [("numpy<3", 1)]
    assert found.items[0].origin.line == 3


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ("[numpy>=1,<2]", "put the requirement in quotes"),
        ("[numpy=1.2]", "pip writes it numpy==1.2"),
        ("[numpy@1.2]", "a spec belongs in `specs`"),
        ("[{numpy: 2}]", "expected a single value"),
        ("[requirements.txt]", "write `-r requirements.txt`"),
        ("[./loop.txt]", "write `-r ./loop.txt`"),
        ("[-r missing.txt]", "there is no"),
        ("[-r loop.txt]", "loop.txt includes itself"),
        ("[-r wide.txt]", "wide.txt: it is not UTF-8"),
        ("[-r code]", "not a regular file"),
        ("['-r https://example.org/r.txt']", "cannot be a URL"),
        ("[-e .]", "is not a folder with a pyproject.toml"),
        ("['-e git+https://example.org/a']", "-e takes a folder"),
        ("[-r hpcpkg.yaml]", "hpcpkg.yaml is not a requirements file"),
        ("['certifi @ file:///croot/certifi/work']", "use `pip list --format=freeze`"),
        ("[--user]", "cannot have --user"),
        ("[-i]", "--index-url takes a value"),
        ("['-i https://ann:hunter22@example.org']", "which the lockfile would publish"),
        ("['a --hash=md5:12']", "--hash takes sha256"),
        ('["a\\n--no-index"]', "one line"),
    ],
)
def test_a_bad_item_is_refused_with_its_file_and_cause(env, items, message):
    (env.path / "loop.txt").write_text("-r loop.txt")
    (env.path / "wide.txt").write_text("numpy", encoding="utf-16")
    env.write(f"pip: {items}")
    with pytest.raises(HpcpkgError) as caught:
        _ = env.workspace().environment.pip_list
    text = f"{caught.value.cause} {caught.value.hint}"
    assert text.startswith(str(env.path))
    assert message in text
    assert "hunter22" not in text


def test_the_number_of_items_is_limited(env, monkeypatch):
    monkeypatch.setattr(limits, "PIP_ITEMS", 2)
    env.write("pip: [a, b, c]")
    with pytest.raises(HpcpkgError, match="at most 2 items"):
        _ = env.workspace().environment.pip_list


def test_add_replaces_a_projects_requirement_and_remove_undoes_it(env, monkeypatch):
    env.write("specs: []\npip:\n- Num_Py<2  # for now\n- rich")
    before, environment = env.manifest.read_text(), env.workspace().environment
    monkeypatch.chdir(env.path / "code")
    for bad in (["tqdm", "a=1"], ["-r missing.txt"]):
        with pytest.raises(HpcpkgError):
            add_requirements(environment, bad)
    with pytest.raises(HpcpkgError, match="has no rick"):
        remove_requirements(environment, ["rich", "rick"])
    assert env.manifest.read_text() == before

    assert add_requirements(environment, ["num-py>=2", "rich", "-e ."]) == [
        *("replaced Num_Py<2 with num-py>=2", "rich is there already", "added -e ./code")
    ]
    assert "# for now" in env.manifest.read_text()
    assert remove_requirements(environment, ["num.py", "rich", "-e ../code"]) == [
        *("num-py>=2", "rich", "-e ./code")
    ]
    assert "pip" not in env.manifest.read_text()
