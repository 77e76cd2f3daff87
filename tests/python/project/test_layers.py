"""Each folder uses only those above it. CONTRIBUTING.md says what the folders hold."""

import ast
import re
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
CPP, PACKAGE = ROOT / "cpp", ROOT / "python" / "edgert"

# Each folder of cpp/src, with the public headers that it implements.
CORE = {
    "base": "api error log names process version",
    "data": "fields frame geometry recipe tensor",
    "simd": "isa",
    "preprocess": "preprocess",
    "heads": "agreement answer head heads",
    "tracking": "tracker",
    "manifest": "manifest sidecar",
    "backends": "backends session_options",
    "runtime": "graph_outputs model pipeline self_test session task",
    "stream": "stream trace workers",
    "dms": "dms/events dms/monitor dms/speed_log dms/thresholds",
    "lines": "lines",
    "front ends": "c edgert settings",
}
FOLDER_OF_HEADER = {f"edgert/{n}.h": folder for folder in CORE for n in CORE[folder].split()}
VENDORS = [folder.name for folder in (CPP / "src" / "backends").iterdir() if folder.is_dir()]

TOOLKIT = (
    "graph data measuring evaluating recipes attaching rewriting quantizing exporting compiling"
)
PYTHON = [
    *("options", "_core", "_errors", "_extras", "_files"),
    *("_native", "_sources", "_streams", "_outputs"),
    *(f"toolkit.{folder}" for folder in TOOLKIT.split()),
    *("toolkit", "qat", "dms", "_batch", "", "cli", "__main__"),  # "" is the package's own top.
]


def files(folder, *suffixes):
    found = sorted(path for path in folder.rglob("*") if path.suffix in suffixes)
    assert found
    return found


def includes(path):
    """Our own, as paths below cpp/."""
    for name in re.findall(r'^#include ["<](.+)[">]', path.read_text(), re.MULTILINE):
        for base in (path.parent, CPP / "include", CPP / "src"):
            if (base / name).is_file():
                yield (base / name).resolve().relative_to(CPP)
                break


def cpp_rank(path):
    if path.parts[0] == "include":
        return list(CORE).index(FOLDER_OF_HEADER[path.relative_to("include").as_posix()])
    return list(CORE).index(path.parts[1] if path.parts[0] == "src" else "front ends")


def may_include(user, used):
    if cpp_rank(used) > cpp_rank(user):
        return False
    if used.parts[0] == "include" or used.parent == user.parent:
        return True
    if user.parts[0] == "runner":
        return used.parts[0] == "runner"
    if user.parts[0] in ("gstreamer", "embedding"):
        return used.parts[:2] == ("src", "base")
    if user.parts[0] != "src" or user.parts[1] == "dms":  # On the public headers alone.
        return False
    return used.parent.name not in VENDORS or user == Path("src/backends/registry.cpp")


def test_the_core_includes_only_folders_above():
    edges = [(p.relative_to(CPP), used) for p in files(CPP, ".h", ".cpp") for used in includes(p)]
    assert len(edges) > 500
    assert [f"{user} includes {used}" for user, used in edges if not may_include(user, used)] == []


@pytest.mark.parametrize(
    ("user", "used"),
    [
        ("src/base/text.cpp", "include/edgert/dms/events.h"),
        ("src/backends/backend.h", "include/edgert/session.h"),
        ("src/simd/avx2.h", "src/preprocess/kernels/kernels.h"),
        ("src/runtime/model.cpp", "src/backends/kneron/dongle.h"),
        ("src/backends/ort/loader.cpp", "src/backends/ascend/api.h"),
        ("src/dms/monitor.cpp", "src/base/text.h"),
        ("include/edgert/model.h", "src/base/text.h"),
        ("runner/main.cpp", "src/base/text.h"),
        ("gstreamer/runner.cpp", "src/stream/job.h"),
    ],
)
def test_a_wrong_include_would_be_found(user, used):
    assert not may_include(Path(user), Path(used))


def is_module(name):
    path = PACKAGE.parent.joinpath(*name.split("."))
    return any(path.glob("__init__.py*")) or any(path.parent.glob(f"{path.name}.py*"))


def modules_named(source):
    """By imports wherever they stand, and by strings, which is how some are loaded on use."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            members = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if is_module(name) else node.module for name in members)
        elif isinstance(node, ast.Constant) and re.fullmatch(r"edgert\.[\w.]+", str(node.value)):
            yield from filter(is_module, [node.value.rstrip(".")])


def python_rank(module):
    parts = module.replace("._stubs", "._core").split(".")[1:]
    layer = ".".join(parts[: 2 if parts[:1] == ["toolkit"] else 1])
    return PYTHON.index(layer)


def imports_from_below(module, source):
    ours = {name for name in modules_named(source) if name.split(".")[0] == "edgert"}
    return [f"{module} uses {name}" for name in ours if python_rank(name) > python_rank(module)]


def test_the_package_imports_only_folders_above():
    found = []
    for path in files(PACKAGE, ".py", ".pyi"):
        module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        found += imports_from_below(module.removesuffix(".__init__"), path.read_text())
    assert found == []


@pytest.mark.parametrize(
    "source",
    [
        "import edgert",
        "from edgert import Model",
        "from edgert import cli",
        "from edgert.toolkit import CompileReport",
        "def later():\n    from edgert.toolkit.compiling import run",
        "require('edgert.qat', 'torch')",
    ],
)
def test_a_wrong_import_would_be_found(source):
    assert imports_from_below("edgert.toolkit.graph.graphs", source)


def test_the_extension_calls_back_only_into_native_and_errors():
    text = "".join(path.read_text() for path in files(CPP / "bindings", ".h", ".cpp"))
    named = set(filter(is_module, re.findall(r'"(edgert\.[\w.]*\w)', text)))
    assert {name.split(".")[1] for name in named} == {"_errors", "_native"}


def test_only_the_command_line_knows_click_and_nothing_knows_unittest():
    for path in files(PACKAGE, ".py"):
        banned = {"unittest"} if PACKAGE / "cli" in path.parents else {"unittest", "click"}
        assert not banned & {name.split(".")[0] for name in modules_named(path.read_text())}, path


def test_no_source_file_is_loose():
    def loose(folder):
        return {path.stem for path in folder.iterdir() if path.suffix in (".py", ".h", ".cpp")}

    assert loose(CPP / "src") == set()
    assert loose(PACKAGE / "toolkit") == {"__init__"}
    assert loose(PACKAGE) == {"__init__", "__main__", "options", "_errors", "_extras"}


def test_vendors_are_named_only_in_their_own_folders():
    vendor = re.compile(r"\bascend(?!ing)|kneron|kplus|hexagon|qualcomm|\bqnn|\.om\b|\bnef\b", re.I)
    core = [p for p in files(CPP / "src", ".h", ".cpp") if p.parent.name not in VENDORS]
    package = files(PACKAGE / "cli", ".py") + files(PACKAGE / "dms", ".py")
    naming = [path.name for path in core + package if vendor.search(path.read_text())]
    assert naming == ["registry.cpp"]


def shared_types(text):
    """The full names of the types that a file defines outside any unnamed namespace."""
    spaces = []
    for line in text.splitlines():
        if opened := re.match(r"namespace ?([\w:]*) ?\{$", line):
            spaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            spaces.pop()
        elif found := re.match(r"(?:struct|class) (?:EDGERT_API )?([\w:]+)(?: [^;]*)? \{", line):
            yield from ["::".join([*spaces, found[1]])] if all(spaces) else []


def test_no_two_types_share_a_name():
    """The linker would silently keep one's vectors and destructors for both."""
    sources = [p for p in files(CPP, ".h", ".cpp") if "neon" not in p.name]  # AVX2's twins.
    names = Counter(name for path in sources for name in set(shared_types(path.read_text())))
    assert names["edgert::Candidate"] and [name for name in names if names[name] > 1] == []
