import pytest

from edgert._outputs.labels import read_labels


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "cat\r\nbig café\r\n\r\n".encode("utf-8-sig")),
        ("a.txt", "cat\nbig café".encode("utf-16")),
        ("a.txt", "cat \rbig café\r".encode("cp1252")),
        ("a.txt", "1: big café\n0: cat".encode()),
        ("a.csv", "0,cat\n1,big café".encode()),
        ("a.csv", 'id;name\r\n"0.0";"cat";\r\n;;\r\n1;big café;\r\n'.encode()),
        ("a.csv", 'cat\n"big café"\n'.encode()),
        ("a.json", '["cat", "big café"]'.encode()),
        ("a.json", '{"1": ["n02", "big café"], "0": ["n01", "cat"]}'.encode()),
        ("config.json", '{"id2label": {"0": "cat", "1": "big café"}}'.encode()),
    ],
)
def test_labels_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read_labels(tmp_path / name) == ["cat", "big café"]
