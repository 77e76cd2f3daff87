"""The ONNX model that a compiler starts from, and the checks on it that need no SDK."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import onnx
import onnx.inliner

from edgert._core import Frame, Manifest, Model, Session
from edgert._errors import InvalidInput, ModelError
from edgert.toolkit.attaching.fitting import Recipes, require_fit, store_recipes
from edgert.toolkit.attaching.heads import Boundary, store_activation, store_head
from edgert.toolkit.attaching.self_tests import store_self_test
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.graphs import (
    Node,
    all_graphs,
    infer_values,
    opset_of,
    real_inputs,
    shape_of,
)
from edgert.toolkit.graph.shapes import GivenShapes, Shapes, check_shapes
from edgert.toolkit.measuring.probing import open_inputs
from edgert.toolkit.rewriting import surgery
from edgert.toolkit.rewriting.opsets import at_opset
from edgert.toolkit.rewriting.simplify import simplify
from edgert.toolkit.rewriting.widening import widen_halves

_QUANTIZED = {
    "QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear", "QLinearConv", "QLinearMatMul",
    "ConvInteger", "MatMulInteger",
}  # fmt: skip
_NEWEST_IR = 9  # The compilers bundle old ONNX libraries.
_MOST_LISTED = 12


@dataclass
class SourceModel:
    path: Path
    model: onnx.ModelProto
    notes: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, path: Path, shapes: GivenShapes | None) -> "SourceModel":
        model = onnx_files.load_source(path)
        if model.functions:
            model = onnx.inliner.inline_local_functions(model)
        if not real_inputs(model.graph):
            raise ModelError(f"{path} takes no input")
        _check_wiring(path, model.graph)
        surgery.fix_shapes(model, check_shapes(shapes, real_inputs(model.graph)))
        return cls(path, model)

    @property
    def inputs(self) -> Shapes:
        return {value.name: shape_of(value) for value in real_inputs(self.model.graph)}

    @property
    def outputs(self) -> Shapes:
        """Empty if the rank of any is unknown."""
        known = infer_values(self.model)
        values = [known[value.name] for value in self.model.graph.output]
        ranked = all(value.type.tensor_type.HasField("shape") for value in values)
        return {value.name: shape_of(value) for value in values if ranked}

    @property
    def dtypes(self) -> dict[str, str]:
        kinds = {v.name: v.type.tensor_type.elem_type for v in real_inputs(self.model.graph)}
        if not all(kinds.values()):
            raise ModelError(f"{self.path} takes a sequence or a map, but an NPU takes tensors")
        return {name: onnx.helper.tensor_dtype_to_np_dtype(k).name for name, k in kinds.items()}

    @property
    def manifest(self) -> Manifest:
        return onnx_files.manifest_of(self.model)

    @property
    def is_quantized(self) -> bool:
        return any(self.quantized_nodes())

    @property
    def is_detector(self) -> bool:
        head = Boundary.of(self.model).settle_or_none(self.manifest)
        suppresses = any(node.op_type == "NonMaxSuppression" for node in self.nodes())
        # A detector whose outputs fit several formats settles on none.
        return suppresses or (head.kind == "boxes" if head else self._gives_tables())

    def _gives_tables(self) -> bool:
        return any(len(shape) == 3 for shape in self.outputs.values()) and bool(
            self.manifest.recipes
        )

    def widen(self) -> None:
        """The compiler finds its own precision, so float16 inside the graph is only in its way."""
        if widen_halves(self.model):
            self.model = simplify(self.model)

    def nodes(self) -> Iterator[Node]:
        return (node for graph in all_graphs(self.model.graph) for node in graph.node)

    def open_inputs(self) -> Session:
        """A vendor's own operators keep the whole model from opening in ONNX Runtime."""
        dtypes = self.dtypes
        return open_inputs({name: (shape, dtypes[name]) for name, shape in self.inputs.items()})

    def settle_recipes(self, preprocess: Recipes | None) -> None:
        """Stores `preprocess`, and checks that each recipe fits its input as that now is."""
        session = self.open_inputs()
        manifest = store_recipes(self.model, session, preprocess)
        require_fit(manifest, session)
        if not manifest.recipes and any(len(shape) == 4 for shape in self.inputs.values()):
            self.notes.append(f"{self.path} has no recipe; to run on frames, give --preprocess")

    def settle_head(self, given: Manifest, pictures: list[Frame]) -> None:
        """Stores `given`, the activation, which a compiled file hides, and any self-test."""
        store_head(self.model, given, self.path)
        store_activation(self.model, self.path, stays_in_sight=False)
        store_self_test(self.model, pictures)

    def fix_implied_shapes(self) -> None:
        """A free batch becomes 1, and a free image size the recipe's."""
        session, recipes, implied = self.open_inputs(), self.manifest.recipes, {}
        for name, shape in self.inputs.items():
            sample = shape[1:]
            if name in recipes and -1 in sample:
                sample = Model(session, preprocess=recipes[name], input=name).preprocess.shape[1:]
            if -1 in shape and sample and -1 not in sample:
                implied[name] = (max(shape[0], 1), *sample)
                self.notes.append(f"input {name!r} is fixed at {implied[name]}; --shape sets that")
        surgery.fix_shapes(self.model, implied)

    def free_dimensions(self, remedy: str = "") -> Iterator[str]:
        for value in real_inputs(self.model.graph):
            tensor = value.type.tensor_type
            if not tensor.HasField("shape"):
                yield f"input {value.name!r} declares no shape"
            elif -1 in shape_of(value):
                sides = (max(d.dim_value, 0) or d.dim_param or "?" for d in tensor.shape.dim)
                yield (
                    f"input {value.name!r} has symbolic dimensions; put numbers in their place in "
                    f"--shape {value.name}={','.join(map(str, sides))}{remedy}"
                )

    def quantized_nodes(self) -> Iterator[str]:
        if found := [node for node in self.nodes() if node.op_type in _QUANTIZED]:
            yield (
                f"it is already quantized (QDQ), as at {describe(found[0])}; "
                "start from the float model"
            )

    def fit_versions(self, opsets: Collection[int]) -> Iterator[str]:
        """Converts to the nearest of `opsets` and to an IR version in reach, or says why not."""
        given, version = opset_of(self.model), self.model.ir_version
        opset = min(max(given, min(opsets)), max(opsets))
        try:
            self.model = at_opset(self.model, opset)
        except ModelError as error:
            yield (
                f"its opset is {given}, but the compiler reads {min(opsets)} to {max(opsets)}, "
                f"and {error}; export it again with another --opset"
            )
            return
        if opset != given:
            self.notes.append(f"{self.path} has opset {given}; the compiler gets a copy at {opset}")
        if version > _NEWEST_IR:
            newest_type = onnx.TensorProto.FLOAT8E5M2FNUZ
            if newer := [t.name for t in self.model.graph.initializer if t.data_type > newest_type]:
                yield f"{newer[0]!r} has a type that needs an IR version above {_NEWEST_IR}"
            lowest = onnx.helper.find_min_ir_version_for([onnx.helper.make_opsetid("", opset)])
            self.model.ir_version = max(lowest, 4)  # Before 4, weights must be inputs too.
            self.notes.append(
                f"{self.path} has IR version {version}; the compiler gets a copy at "
                f"{self.model.ir_version}, which holds the same graph"
            )

    def refuse(self, target: str, problems: Iterable[str], advice: str = "") -> None:
        """Raises if there is any problem, with all of them at once."""
        if lines := list(problems):
            raise self.refusal(target, lines, advice)

    def refusal(self, target: str, problems: list[str], advice: str) -> ModelError:
        lines = problems[:_MOST_LISTED]
        if len(problems) > _MOST_LISTED:
            lines.append(f"and {len(problems) - _MOST_LISTED} more")
        listed = "".join(f"\n  {line}" for line in lines)
        return ModelError(f"cannot compile {self.path} for {target}:{listed}\n{advice}".strip())


def _check_wiring(path: Path, graph: onnx.GraphProto) -> None:
    """The ONNX checker would do this, but it refuses a vendor's own operators too."""
    known = {"", *(value.name for value in graph.input), *(t.name for t in graph.initializer)}
    known.update(tensor.values.name for tensor in graph.sparse_initializer)
    known.update(name for node in graph.node for name in node.output)
    needs = [(describe(node), name) for node in graph.node for name in node.input]
    for reader, name in (*needs, *(("the output", value.name) for value in graph.output)):
        if name not in known:
            raise ModelError(f"{path} is damaged: {reader} reads {name!r}, which nothing gives")


def describe(node: Node) -> str:
    name = repr(node.name) if node.name else f"that gives {''.join(node.output[:1])!r}"
    return f"node {name} ({node.op_type})"


def check_option_names(options: Iterable[str], reserved: Collection[str]) -> None:
    for key in options:
        if not (key.isascii() and key.isidentifier()):
            raise InvalidInput(f"the option {key!r} must be a plain name, with no dashes")
        if key in reserved:
            raise InvalidInput(f"the option {key!r} is for edgert to set; see docs/compile.md")
