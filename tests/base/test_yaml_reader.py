"""Reading a YAML file outside the configuration, such as repo.yaml."""

import pytest

from hpcpkg.base.yaml_reader import load_yaml
from hpcpkg.base.yaml_text import YamlError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_scalars_stay_text_in_each_encoding(tmp_path, encoding):
    (path := tmp_path / "a").write_bytes("\ufeffrepo: {api: 2.10, b: [no]}\r\n".encode(encoding))
    assert load_yaml(path) == {"repo": {"api": "2.10", "b": ["no"]}}


@pytest.mark.parametrize(("text", "words"), [("a: [", "not valid"), ("[" * 99, "nested at most")])
def test_an_error_names_the_file_and_line(tmp_path, text, words):
    (path := tmp_path / "repo.yaml").write_text(f"\n{text}")
    with pytest.raises(YamlError, match=f"repo.yaml:2: .*{words}"):
        load_yaml(path)
