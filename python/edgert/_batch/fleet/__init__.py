"""Works through a folder of recordings in other processes, and resumes where a run was killed.

A video is known by its suffix, or else because a frame of it decodes. Links to folders are
followed, and each folder is listed once. Other files and hidden names are named in a note. `--fps`,
`--video-track`, `--color-matrix` and `--color-range` apply to every recording. `--json` gives
`recordings`, `done`, `skipped`, `failed`, `ignored` (other files) and `errors` by name.

- A file that is no video, or whose worker dies, is reported, and the next run tries it again.
- A recording that is cut off keeps the results of its readable frames, with `error` in its summary.
  Each run reports it as failed, without repeating the work.
- After failed frames, a lost device or a failed read of the disk, the summary also has `retry`, and
  the next run does the recording again.
- A recording's folder appears by one rename after its files are on disk, so it is whole or absent.
  One that is being replaced has `retry` until it is whole.
- A recording is done again if its size or time of change differs, or if a result file is missing or
  has another size. The old results stay until new ones exist, and files that edgert did not write
  stay for good.
- If its path differs as well, it is taken for another recording, and the run is refused. A folder
  that has only moved resumes.
- Other thresholds, heads, labels, models, weight files, sidecars, devices or options refuse the
  run. Threads, time-outs, `--strict`, `--no-self-test` and the paths of libraries, firmware and
  caches may differ. A setting that a summary lacks counts as its default.
- A second run with the same `--out` is refused while the first one lives. `.edgert/` holds the lock
  and unfinished work.

On Ray, each recording is a task of `--threads` CPUs, and `--jobs` defaults to as many as the
cluster has room for. A local cluster has no usage statistics and no API server, since that asks the
clouds' metadata addresses. This takes a hook inside Ray, so the `ray` extra caps Ray's version, and
a Ray without the hook is refused. Ray keeps its logs in /tmp/ray, and two of its idle agents
outlive a killed run by about a minute.
"""
