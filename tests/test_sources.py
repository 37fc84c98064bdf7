from conftest import write
from rehear import sources


def test_a_digest_covers_what_a_module_imports_lazily_or_not_and_nothing_else(tmp_path, monkeypatch):
    def digest_after_editing(name):
        write(tmp_path / f"rehear/{name}.py", "value = 2\n")
        return sources.code_digest.__wrapped__("rehear.maker")

    monkeypatch.setattr(sources, "PACKAGE", tmp_path / "rehear")
    write(tmp_path / "rehear/maker.py", "from rehear.early import a\nlazy from rehear.late import b\n")
    for name in ("early", "late"):
        write(tmp_path / f"rehear/{name}.py", "value = 1\n")
    first, unchanged, second, third = map(digest_after_editing, ["other", "another", "early", "late"])
    assert first == unchanged
    assert len({first, second, third}) == 3
