"""Batch inference on tensor files, behind `edgert infer`.

The info file is at most 64 MiB. Any line ending, tabs, blank lines and comments that start with `#
` are fine, and columns after the shape are ignored. Nothing in it is evaluated. The lines of one
key may stand anywhere, and samples run in the order in which their keys first appear.

- A key starts the output files' names, so it cannot hold `/`.
- A path names a file of raw values, relative to the working folder. It may hold spaces, or be in
  double quotes.
- A shape is `(1, 512)`, `[1,512]`, `1,512`, `1x512` or `torch.Size([1, 512])`. One side may be -1.
  If the model fixes the shape, it may be flat, lack axes of 1, or be left out.

Outputs have their own type and true shape, and `bin` is raw values in C order. infer_time.txt is
also printed, and its last figure is 0.0 if `--workspace` leaves no sample:

    total infer num: 2
    total pure infer time(ms): 12.5
    average pure infer time(ms): 6.25
    average pure infer time after workspace(ms): 5.0

Results are staged until every sample has run, so a run that fails changes nothing. Then the last
run's results are removed. They are known by having the modification time of infer_time.txt, which
keeps the folder free of any manifest. Another file with the name of a new result is replaced only
if the folder holds an infer_time.txt or with `--overwrite`, and never if it is an input.

Flags may have underscores or hyphens. `--device_id` is the N of `ascend:N`, of `kneron:N` (a USB
port; 0 is any) or of `--device`. Batch and image-size gears and shape ranges are selected, as well
as the script's dimension gears.
"""
