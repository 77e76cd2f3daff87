"""Sources that deliver frames as they happen: V4L2 and network cameras, and pipes.

A source that closes, stalls or is unplugged is tried again after 0.1 s, and then after twice as
long each time, up to 5 s. When `reconnect` runs out, a SourceError follows the results so far. Each
loss, each new reason and each return is a warning of the logger `edgert.source`.

Timestamps start at 0 and always rise. They follow the camera's clock where it has one, and this
machine's across a gap or a jump of that clock. Latency runs from the driver's capture time for
V4L2, and otherwise from the frame's arrival.

A pause without a loss is a gap if it exceeds 1 s and four times the step before it. `--jsonl` has
`gaps` on the next frame's line, and `--json` has the source's health as `source`. A command fails
with status 1 if no frame ever came, or if it ends within a gap. Its files are still finished, its
report says "Incomplete", and `--json` has an `error`. In Python, `health.fault` stays set after
closing.
"""
