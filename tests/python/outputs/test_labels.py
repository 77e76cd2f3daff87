import json
import sys

import pytest

from edgert import InvalidInput, MissingExtra
from edgert._outputs.labels import read_labels


@pytest.fixture
def read(tmp_path):
    def write_and_read(name, content, *encoding):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_labels(tmp_path / name, *encoding)

    return write_and_read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "cat\r\nbig café\r\n\r\n".encode("utf-8-sig")),
        ("a.txt", "cat\nbig café".encode("utf-16")),
        ("a.txt", "\ufeffcat\nbig café".encode("utf-16-be")),
        ("a.txt", "# Our classes\ncat \r\ufeffbig café\r\x1a"),
        ("a.txt", "1: big café\n0: cat"),
        ("a.txt", "0: 'cat',\n1: 'big café',"),
        ("a.txt", "{0: 'cat',\n 1: \"big café\"}\n"),
        ("a.txt", "['cat', 'big café']"),
        ("a.txt", "{'cat': 0, 'big café': 1}"),
        ("a.txt", "cat 0\nbig café 1"),
        ("a.txt", "id name\n0 cat\n1 big café"),
        ("a.txt", "name\tid\ncat\t0\nbig café\t1"),
        ("a.txt", "0,cat,#ff0000\n1,big café,#00ff00"),
        ("a.txt", "nc: 2\nnames: [cat, big café]"),
        ("a.csv", "0,cat\n1,big café"),
        ("a.csv", "big café,1\ncat,0"),
        ("a.csv", 'id;name\r\n"0.0";"cat";\r\n;;\r\n1;big café;\r\n'),
        ("a.csv", 'cat\n"big café"\n'),
        ("a.csv", "sep=,\n# From the web\nName\ncat\nbig\xa0café"),
        ("a.csv", "name,colour\ncat,red\nbig café,blue"),
        ("a.csv", "Classes of 2025\n\ngroup,count,name,id\nplace,0,big café,1\npet,1,cat,0"),
        ("a.csv", "index,mid,display_name\n0,/m/01,cat\n1,/m/02,big café"),
        ("a.csv", "900,0,n02121620,thing,cat\n35,1,n02935658,thing,big café"),
        ("a.csv", "Nummer;Bezeichnung;Anteil\n0;cat;0,5\n1;big café;0,5"),
        ("a.tsv", "cat\t0\tsmall, furry\nbig café\t1\tsmall, furry"),
        ("a.json", '["cat", "big café"]'),
        ("a.json", '{"1": ["n02", "big café"], "0": ["n01", "cat"]}'),
        ("a.json", '{"big café": 1, "cat": 0}'),
        ("config.json", '{"id2label": {"0": "cat", "1": "big café"}}'),
        ("data.yaml", "train: a\nval: b\nnames:\n  1: big café\n  0: cat  # a pet\n"),
        ("data.yml", "train: a\nval: b\nnc: 2\nnames: ['cat',\n  'big café']\n"),
        ("a.yaml", "- cat\n- big café\n"),
    ],
)
def test_labels_as_people_save_them(read, name, content):
    assert read(name, content) == ["cat", "big café"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "1 person\n2 bicycle\n4 fire hydrant"),
        ("a.txt", "4. fire hydrant\n1. person\n2. bicycle"),
        ("a.txt", "1:person\n2:bicycle\n4:fire hydrant"),
        ("a.txt", "person,1\nbicycle,2\nfire hydrant,4"),
        ("a.csv", ",id,name\n0,1,person\n1,2,bicycle\n2,4,fire hydrant"),
        ("a.json", '{"1": "person", "2": "bicycle", "4": "fire hydrant"}'),
        ("a.yaml", "names: {1: person, 2: bicycle, 4: fire hydrant}"),
        (
            "instances.json",
            json.dumps(
                {
                    "images": [],
                    "categories": [
                        {"id": number, "name": name, "supercategory": "any"}
                        for number, name in ((4, "fire hydrant"), (1, "person"), (2, "bicycle"))
                    ],
                }
            ),
        ),
    ],
)
def test_each_name_is_at_its_number(read, name, content):
    assert read(name, content) == ["", "person", "bicycle", "", "fire hydrant"]


@pytest.mark.parametrize(
    "names",
    [
        ["20 km/h", "30 km/h", "50 km/h"],
        ["1 star", "2 stars", "3 stars", "4 stars"],
        ["0 degrees", "90 degrees", "180 degrees"],
        ["0 - 2", "4 - 6", "8 - 12", "60+"],
        ["1 to 3 years", "4 to 9 years"],
        ["gate 0", "gate 1"],
        ["Boeing 737", "Airbus 320"],
        ["0", "1", "2"],
        ["n01440764 tench, Tinca tinca", "n01443537 goldfish, Carassius auratus"],
        ["sign: stop", "sign: yield", "sign: no entry"],
        ["<unk>", "[PAD]", "#", "{", "-", "a"],
        ["name", "address", "no"],
    ],
)
def test_names_that_only_look_like_more_stay_whole(read, names):
    assert read("a.txt", "\n".join(names)) == names


def test_numbered_names_that_begin_with_numbers_are_no_ranges(read):
    assert read("a.txt", "0 - 20 km/h\n1 - 30 km/h") == ["20 km/h", "30 km/h"]


def test_yaml_keeps_names_that_look_like_values(read):
    assert read("data.yaml", "names: [no, on, 007, 1.10]") == ["no", "on", "007", "1.10"]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("gbk", ["猫", "汽车"]),
        ("shift_jis", ["ねこ", "自動車"]),
        ("cp1251", ["кошка", "машина"]),
        ("cp1252", ["cat", "big café"]),
    ],
)
def test_another_encoding_is_named_or_refused(read, encoding, names):
    text = "\r".join(names)
    assert read("a.txt", text.encode(encoding), encoding) == names
    assert read("a.txt", text.encode("utf-8-sig"), encoding) == names
    with pytest.raises(InvalidInput, match=r"a\.txt.*not text in utf-8.*--encoding"):
        read("a.txt", text.encode(encoding))


@pytest.mark.parametrize("encoding", ["klingon", "base64"])
def test_an_unknown_encoding_is_refused(read, encoding):
    with pytest.raises(InvalidInput, match=f"'{encoding}' is unknown"):
        read("a.txt", "cat", encoding)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "cat\ndog".encode("utf-16-le"), "not text.*--encoding"),
        ("a.txt", "cat\ndog".encode("utf-32"), "not text"),
        ("a.txt", "cat\ndog".encode("utf-16")[:-1], "not text"),
        ("a.txt", "0 cat\n0 dog", "class 0 is both 'cat' and 'dog'"),
        ("a.txt", "0 cat\n1\n2 dog", "but '1' is not"),
        ("a.txt", "item {\n  id: 1\n  name: 'cat'\n}", "'item {' is no name"),
        ("a.txt", "<labels>\n<name>cat</name>\n</labels>", "is no name"),
        ("a.txt", "train: a\nval: b\nclasses:\n- cat", "'train: a' is no name"),
        ("a.txt", "[labels]\nfirst = cat\nsecond = dog", "is no name"),
        ("a.txt", "CLASSES = ('cat',\n'dog')", "is no name"),
        ("a.txt", "['cat', open('dog')]", "not a plain one"),
        ("a.txt", "{0: 'cat', 1: ", "not a plain one"),
        ("a.pbtxt", "cat", r"not \.pbtxt files"),
        ("a.yaml", "train: a\nval: b", "list of names"),
        ("a.yaml", "names: [cat", "not valid YAML"),
        ("a.json", '{"width": 640, "height": 480}', "list of names"),
        ("a.json", '{"-1": "cat"}', "classes go from 0"),
        ("a.csv", "cat,dog\nbird,fish", "none of class numbers"),
        ("a.csv", "0,1,cat\n1,0,dog", "several of its columns"),
        ("a.csv", "0,cat\n1,tench, Tinca tinca", "in quotes"),
        ("a.csv", "cat,1\ndog,2\nbird,3\nTotal,6", "is a total"),
        ("a.csv", ",0\n,1", "the column of names is empty"),
        ("a.csv", "Our pets\nname\ncat", "may be a header or a class"),
        ("a.csv", "id,name,count\n0,,5\n1,,7", "a number and a name are needed"),
        ("a.yaml", "nc: 3\nnames: {0: cat, 2: dog}", "`nc` is 3, but it has 2"),
        ("a.csv", "0,cat\n1,dog\n,bird", "a number and a name are needed"),
    ],
)
def test_what_is_unknown_or_has_two_readings_is_refused(read, name, content, message):
    with pytest.raises(InvalidInput, match=f"{name}.*{message}"):
        read(name, content)


def test_a_choice_in_a_table_without_a_known_header_is_told(read):
    with pytest.warns(UserWarning, match="starts with 'cat'"):
        assert read("a.csv", "0,cat,Katze\n1,dog,Hund") == ["cat", "dog"]
    with pytest.warns(UserWarning, match="Art.*is taken as a header"):
        assert read("a.csv", "Code,Art\n1,Katze\n2,Hund") == ["", "Katze", "Hund"]


def test_yaml_names_its_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "yaml", None)
    with pytest.raises(MissingExtra, match="`yaml` extra"):
        read("data.yaml", "names: [cat]")
