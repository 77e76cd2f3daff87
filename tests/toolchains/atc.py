"""A strict stand-in for Huawei's atc, after the rules in its manual. It compiles nothing."""

import re
import sys
from pathlib import Path

import onnx
from model_files import write_compiled_om
from stand_in import FAULT, check_versions, damage_if_asked, hang, inputs_of, need, record

GEAR_FLAGS = ("dynamic_batch_size", "dynamic_image_size", "dynamic_dims")
VALUES = {
    "model": ".+",
    "framework": "5",
    "output": r"[\w./-]+",
    "soc_version": "Ascend310(B[1-4]|P[1357])?",
    "input_shape": r"[^;]+:[-\d~,]*(;[^;]+:[-\d~,]*)*",
    "input_format": "NCHW|NCDHW|ND",
    "dynamic_batch_size": r"\d+(,\d+)+",
    "dynamic_image_size": r"\d+,\d+(;\d+,\d+)+",
    "dynamic_dims": r"[\d,]+(;[\d,]+)+",
    "precision_mode": "force_fp(16|32)|allow_fp32_to_fp16|allow_mix_precision"
    "|must_keep_origin_dtype|cube_fp16in_fp32out",
    "precision_mode_v2": "fp16|origin|mixed_float16|cube_fp16in_fp32out",
    "input_fp16_nodes": ".+",
    "output_type": "FP32|FP16|UINT8",
    "insert_op_conf": ".+",
    "host_env_os": "linux",
    "host_env_cpu": "aarch64|x86_64",
    "log": "debug|info|warning|error|null",
}
AIPP_FIELDS = re.compile(
    "aipp_mode|related_input_rank|input_format|src_image_size_[wh]|(mean|min|var_reci)_chn_[0-3]"
)


def read_flags(words):
    flags = {}
    for word in words:
        match = re.fullmatch(r"--(\w+)=([^\"']+)", word)
        need(match, f"{word} is not --flag=value without quotes")
        key, value = match.groups()
        need(key in VALUES and key not in flags, f"--{key} is unknown or repeated")
        need(re.fullmatch(VALUES[key], value), f"--{key} cannot be {value}")
        flags[key] = value
    need(
        {"model", "framework", "output", "soc_version"} <= set(flags), "a required flag is missing"
    )
    need(".om" not in flags["output"], "--output must not hold .om")
    need(not {"precision_mode", "precision_mode_v2"} <= set(flags), "two precision modes")
    need(sum(key in flags for key in GEAR_FLAGS) <= 1, "the gear flags exclude each other")
    return flags


def read_shapes(flags, declared):
    """Each side is a number, -1, or a pair for a range."""
    shapes = {name: sides for name, sides in declared.items() if None not in sides}
    for entry in filter(None, flags.get("input_shape", "").split(";")):
        name, _, text = entry.rpartition(":")
        need(name in declared, f"the model has no input {name}")
        sides = [
            tuple(map(int, side.split("~"))) if "~" in side else int(side)
            for side in filter(None, text.split(","))
        ]
        need(len(sides) == len(declared[name]), f"the rank of {name} is wrong")
        need(
            all(a in (None, b) for a, b in zip(declared[name], sides, strict=True)), "a fixed side"
        )
        shapes[name] = sides
    need(set(shapes) == set(declared), "a symbolic input needs --input_shape")
    return {name: shapes[name] for name in declared}


def read_gears(flags, shapes):
    """The kind of variation, and for each gear the values of the -1 axes."""
    sides = [(axis, side) for shape in shapes.values() for axis, side in enumerate(shape)]
    free = [axis for axis, side in sides if side == -1]
    ranges = [side for _, side in sides if isinstance(side, tuple)]
    kind = next((key for key in GEAR_FLAGS if key in flags), None)
    if kind is None:
        need(all(low <= high for low, high in ranges), "a range runs backwards")
        need(not (free or ranges) or "310B" not in flags["soc_version"], "no ranges on the 310B")
        return "range" if free or ranges else "static", []
    need(free and not ranges, "gears need -1 axes, and exclude ranges")
    if kind == "dynamic_batch_size":
        need(set(free) == {0}, "the -1 must be the first axis")
        gears = [(int(size),) * len(free) for size in flags[kind].split(",")]
    else:
        gears = [tuple(map(int, gear.split(","))) for gear in flags[kind].split(";")]
        layout = flags.get("input_format", "NCHW")
        need(layout == ("ND" if kind == "dynamic_dims" else "NCHW"), f"{kind} with {layout}")
        need(kind == "dynamic_dims" or free == [2, 3], "the -1 axes must be height and width")
    need(2 <= len(set(gears)) == len(gears) <= 100, "2 to 100 different gears are needed")
    need(all(len(gear) == len(free) for gear in gears), "a gear lists only the -1 axes")
    return kind, gears


def read_aipp(flags, shapes, kind):
    """The fields of each block, by input name."""
    if "insert_op_conf" not in flags:
        return {}
    need(kind != "dynamic_dims", "dynamic_dims excludes AIPP")
    text, blocks = Path(flags["insert_op_conf"]).read_text(), {}
    need(re.fullmatch(r"(\s*aipp_op\s*\{(\s*\w+\s*:\s*[\w.-]+)+\s*\})+\s*", text), "bad AIPP text")
    for body in re.findall(r"\{(.*?)\}", text, re.DOTALL):
        fields = dict(re.findall(r"(\w+)\s*:\s*(\S+)", body))
        need(all(map(AIPP_FIELDS.fullmatch, fields)), "an AIPP field is unknown")
        need(fields["aipp_mode"] == "static", "only static AIPP")
        name = list(shapes)[int(fields.get("related_input_rank", 0))]
        need(name not in flags.get("input_fp16_nodes", "").split(";"), "AIPP on a float16 input")
        _, channels, height, width = shapes[name]
        need({"RGB888_U8": 3, "YUV400_U8": 1}[fields["input_format"]] == channels, "AIPP channels")
        size = [int(fields.get(f"src_image_size_{side}", 0)) for side in "hw"]
        need(size == [0, 0] or (size == [height, width] and max(size) <= 4096), "AIPP's size")
        for key, value in fields.items():
            if key.startswith(("mean_", "min_")):
                need(0 <= (int if "mean" in key else float)(value) <= 255, f"{key} is out of range")
        blocks[name] = fields
    return blocks


def main():
    print("ATC start working now, please wait for a moment.")
    Path("kernel_meta").mkdir()
    Path("fusion_result.json").write_text("{}")
    flags = read_flags(sys.argv[1:])
    model = onnx.load(flags["model"])
    check_versions(model, range(11, 16))
    shapes = read_shapes(flags, inputs_of(model))
    kind, gears = read_gears(flags, shapes)
    aipp = read_aipp(flags, shapes, kind)
    record("atc", flags=flags, aipp=aipp)
    if FAULT == "hang":
        hang()
    need(FAULT != "fail", "No parser is registered for Op [Mystery]")
    suffix = f"_linux_{flags.get('host_env_cpu', 'x86_64')}" if kind == "range" else ""
    if FAULT != "no file":
        path = Path(f"{flags['output']}{suffix}.om")
        write_compiled_om(path, model, flags, shapes, kind, gears, aipp)
        damage_if_asked(path)
    print("ATC run success, welcome to the next use.")


try:
    main()
except ValueError as error:
    sys.exit(f"ATC run failed\nE10001: {error}")
