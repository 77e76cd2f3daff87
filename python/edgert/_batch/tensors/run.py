"""Runs each sample, and writes its outputs and the times."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgert._batch.tensors.info_file import read_info_file
from edgert._batch.tensors.result_folder import TIMES_FILE, replacing_results
from edgert._batch.tensors.samples import gather
from edgert._core import Session
from edgert._errors import Error, InvalidInput
from edgert._files.whole import npy_bytes, write_draft
from edgert._streams.progress import Progress, no_progress

_LONGEST_NAME = 255  # Bytes, on Linux's file systems.


@dataclass(frozen=True)
class Times:
    samples: int
    total_ms: float
    mean_ms: float
    mean_after_workspace_ms: float  # 0 if no sample is left.

    @classmethod
    def of(cls, nanoseconds: Sequence[int], workspace: int) -> "Times":
        def mean_ms(values: Sequence[int]) -> float:
            return sum(values) / max(len(values), 1) / 1000 / 1000

        total_ms = sum(nanoseconds) / 1000 / 1000
        return cls(
            len(nanoseconds), total_ms, mean_ms(nanoseconds), mean_ms(nanoseconds[workspace:])
        )

    def __str__(self) -> str:
        """As pyacl_infer.py words it, for the scripts that read it."""
        return (
            f"total infer num: {self.samples}\n"
            f"total pure infer time(ms): {self.total_ms}\n"
            f"average pure infer time(ms): {self.mean_ms}\n"
            f"average pure infer time after workspace(ms): {self.mean_after_workspace_ms}\n"
        )


def infer(
    session: Session,
    info_file: Path,
    folder: Path,
    *,
    file_type: str,
    workspace: int,
    encoding: str,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Times:
    """`folder` changes only once every sample has run. `file_type` is "bin" or "npy"."""
    samples = gather(read_info_file(info_file, encoding), session.inputs, str(info_file))
    suffixes = [f".{index}.{file_type}" for index in range(len(session.outputs))]
    for sample in samples:
        if len(os.fsencode(sample.key + suffixes[-1])) > _LONGEST_NAME:
            raise InvalidInput(
                f"{info_file}, line {sample.line}: the key is too long for a file's name"
            )
    names = [sample.key + suffix for sample in samples for suffix in suffixes]
    read = (Path(file.path) for sample in samples for file in sample.files)
    request = session.request()
    input_names = [info.name for info in session.inputs]
    nanoseconds = []
    inputs = (info_file, session.path, *read)
    with replacing_results(folder, names, inputs, overwrite=overwrite) as draft:
        for sample in progress(samples, len(samples), "sample"):
            try:
                for name, file in zip(input_names, sample.files, strict=True):
                    file.read_into(request.input(name, file.shape))
                start = time.perf_counter_ns()
                request.start()
                outputs = request.wait()
                nanoseconds.append(time.perf_counter_ns() - start)
            except Error as error:
                raise type(error)(f"{info_file}, line {sample.line}: {error}") from error
            for suffix, values in zip(suffixes, outputs.values(), strict=True):
                raw = values.reshape(-1).view(np.uint8).data
                content = npy_bytes(values) if file_type == "npy" else raw
                # Exclusively, as two keys are one name on a file system that ignores case.
                write_draft(draft / (sample.key + suffix), content, exclusive=True)
        times = Times.of(nanoseconds, workspace)
        write_draft(draft / TIMES_FILE, str(times))
    return times
