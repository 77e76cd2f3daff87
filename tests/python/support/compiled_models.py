"""Writes the .om and .nef files that the stand-in libraries load.

The containers are the real ones. Inside is text, a line for each tensor, as key=value words:
`name`, `dims`, and for an output `op` (echo, mean or positive) and `from` (an input's index).
"""

import hashlib
import struct
import zlib
from pathlib import Path

TARGETS = {"KL520": 1, "KL720": 2, "KL530": 3, "KL730": 4, "KL630": 5}
GEARS = {
    "batch": ("-1,3,8,13", "4;1;2"),
    "size": ("1,3,-1,-1", "16,20;8,13;4,4"),
    "dims": ("-1,3,8,-1", "2,3,8,20;1,3,8,13"),
}
OM_OUTPUTS = """
    output name=Identity_0:0:echo op=echo
    output name=ReduceMean_1:0:mean op=mean"""


def write_om(path, text, soc="Ascend310P3"):
    """Tensors also have `type` (ACL's number), `storage` (under AIPP), `least` and `most` (ranges).
    A line `gears=KIND list=A;B` stands where the hidden input does."""
    payload = f"soc={soc}\n{text}\n".encode()
    header = struct.pack("<4sII172xQ64x", b"IMOD", 256, 0x20000000, len(payload))
    Path(path).write_bytes(header + payload)
    return path


def write_nef(path, chip, text, schema=(2, 2, 1)):
    """Each model begins with `model id=N`. Tensors also have `layout`, `radix` (one, or a list
    along `axis`), `scale`, `onnx` (a shape) and, on the KL730, `strides`."""
    target = TARGETS[chip] - (schema < (2, 2, 1))
    flatbuffer = b"".join(
        [
            struct.pack("<I", 12),
            struct.pack("<4H iI", 8, 8, 0, 4, 8, 24),  # The root: its slots, then its table.
            struct.pack("<10H iII", 20, 12, 0, 4 if target else 0, *[0] * 5, 8, 20, target, 16),
            struct.pack("<5H2x i3I", 10, 16, 4, 8, 12, 12, *schema),
        ]
    )
    body = flatbuffer + f"\nchip={chip}\n{text}\n".encode()
    Path(path).write_bytes(body + struct.pack("<I", zlib.crc32(body)))
    return path


def echo_om(path, dims="1,3,8,13", words="", gears="", **keywords):
    """Gives its input back, and each channel's mean. `gears` is a key of GEARS."""
    hidden = f"gears={gears} list={GEARS[gears][1]}" if gears else ""
    dims = GEARS[gears][0] if gears else dims
    return write_om(path, f"{hidden}\ninput name=input dims={dims} {words}{OM_OUTPUTS}", **keywords)


def echo_model(dims=(1, 3, 8, 13), words="radix=8", model_id=32768):
    """The same, as a model for write_nef."""
    shape = ",".join(map(str, dims))
    return f"""
        model id={model_id}
        input name=input dims={shape} strides={dims[2] * 64},1,64,4 {words}
        output name=echo op=echo dims={shape}
        output name=mean op=mean dims=1,{dims[1]},1,1 onnx=1,{dims[1]}"""


def echo_nef(path, chip="KL630", **keywords):
    return write_nef(path, chip, echo_model(**keywords))


def write_sidecar(model, text):
    """Spelled out, so that these tests also pin the stored format."""
    digest = hashlib.sha256(model.read_bytes()).hexdigest()
    path = Path(f"{model}.edgert")
    path.write_text(f"format 1\nsha256 {digest}\n{text}\nend\n", encoding="utf-8")
    return path


def write_firmware(folder):
    for chip in ("KL520", "KL630", "KL720", "KL730"):
        (folder / chip).mkdir(parents=True, exist_ok=True)
        for name in ("scpu", "ncpu") if chip.endswith("20") else ("tar",):
            file = "kp_firmware.tar" if name == "tar" else f"fw_{name}.bin"
            size = 2 << 20 if (chip, name) == ("KL720", "ncpu") else 0
            (folder / chip / file).write_text(f"{chip} {name}\n".ljust(size))
    return folder


def write_contract_models(folder):
    echo_om(folder / "static.om")
    for kind in GEARS:
        echo_om(folder / f"{kind}.om", gears=kind)
    echo_om(folder / "range.om", "-1,3,-1,13", "least=1,3,1,13 most=4,3,32,13")
    echo_om(folder / "unbounded.om", "-1,3,-1,13", "least=1,3,1,13 most=-1,3,-1,13")
    for chip in ("KL520", "KL630", "KL720", "KL730"):
        echo_nef(folder / f"{chip}.nef", chip)
    write_firmware(folder / "firmware")
