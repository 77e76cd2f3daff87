"""A strict stand-in for Kneron's toolchain, after the rules in its manual. It compiles nothing."""

import os
import re
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import onnx
from kneronnxopt import MARK
from model_files import write_compiled_nef
from stand_in import FAULT, RECORD, damage_if_asked, hang, inputs_of, need, record

print("A notice on stdout, as the real toolchain gives.")


def _write(output_dir, suffix, data):
    """Each step wipes its folder, and picks a name that the caller cannot guess."""
    folder = Path(output_dir)
    need(folder.is_dir(), f"{folder} does not exist")
    for file in folder.iterdir():
        file.unlink()
    path = folder / f"{os.urandom(4).hex()}{suffix}"
    path.write_bytes(data)
    return str(path)


class ModelConfig:
    def __init__(
        self, id, version, platform, onnx_model=None, onnx_path=None, bie_path=None, input_fmt=None
    ):
        record("ModelConfig", id=id, version=version, platform=platform, input_fmt=input_fmt)
        need(type(id) is int, "the id must be an int")
        need(isinstance(version, str) and re.fullmatch("[0-9a-fA-F]{4}", version), "bad version")
        need(platform in ("520", "530", "630", "720", "730"), "the platform must be a string")
        need([onnx_model, bie_path] == [None, None], "models in memory overwrite each other")
        need(Path(shutil.which("python")).parent == Path(sys.executable).parent, "a foreign python")
        self.id, self.platform, self.path, self.bie = id, platform, onnx_path, None
        self.model = onnx.load(onnx_path, load_external_data=False)
        need(self.model.producer_name == MARK, "the model has not been through kneronnxopt")

    def evaluate(self, output_dir="/data1/kneron_flow", datapath_bitwidth_mode="int8"):
        record("evaluate", id=self.id, bits=datapath_bitwidth_mode)
        page = Path(_write(output_dir, ".html", b"<p>a stand-in's report</p>"))
        page.rename(page.with_name("model_fx_report.html"))
        return f"a stand-in's evaluation of model {self.id}"

    def analysis(
        self,
        input_mapping,
        output_dir="/data1/kneron_flow",
        threads=4,
        percentage=0.999,
        percentage_16b=0.999999,
        datapath_bitwidth_mode="int8",
    ):
        record("analysis", id=self.id, percentage=percentage, bits=datapath_bitwidth_mode)
        need(type(threads) is int and percentage <= percentage_16b, "bad threads or percentage")
        need(datapath_bitwidth_mode == "int8" or self.platform != "520", "no int16 on the KL520")
        shapes = inputs_of(self.model)
        need(set(input_mapping) == set(shapes), f"the inputs are {list(shapes)}")
        for name, arrays in input_mapping.items():
            need(type(arrays) is list and arrays, "each input needs a list of arrays")
            fits = (
                each.dtype == np.float32 and list(each.shape) == shapes[name] for each in arrays
            )
            need(all(fits), f"{name} needs float32 arrays of {shapes[name]}")
        np.savez(RECORD / f"{self.id}.npz", **input_mapping)
        self.peaks = {name: float(np.abs(data).max()) for name, data in input_mapping.items()}
        if FAULT == "hang":
            hang()
        if FAULT == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        need(FAULT != "fail", "the quantizer met a node that it does not know")
        self.bie = _write(output_dir, ".bie", f"a stand-in's BIE for model {self.id}".encode())
        return self.bie


def compile(model_list, output_dir="/data1/kneron_flow"):
    record("compile", ids=[config.id for config in model_list])
    need(type(model_list) is list and 1 <= len(model_list) <= 16, "a list of 1 to 16 is needed")
    need(len({config.platform for config in model_list}) == 1, "the platforms differ")
    need(len({config.id for config in model_list}) == len(model_list), "an id is repeated")
    need(all(config.bie for config in model_list), "analysis must come first")
    need(all(Path(config.bie).is_file() for config in model_list), "a BIE has been wiped")
    path = _write(output_dir, ".nef", b"")
    write_compiled_nef(path, model_list)
    damage_if_asked(Path(path))
    return None if FAULT == "no file" else path
