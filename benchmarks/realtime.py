"""The driver monitor on a clip that is played like a 1280x720, 30 fps camera.

python benchmarks/realtime.py CLIP      needs ffmpeg, and `edgert models fetch`
"""

import subprocess
import sys
import tempfile
from pathlib import Path

# Every frame once, at the new rate. Padded, since no face is found in a stretched picture.
AS_CAMERA = "setpts=N/30/TB,scale=-2:720,pad=1280:720:(ow-iw)/2:0"


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        copy = str(Path(folder, "camera.mp4"))
        source = f"file:{sys.argv[1]}"
        subprocess.run(
            ["ffmpeg", "-v", "error", "-i", source, "-vf", AS_CAMERA, "-r", "30", "-an", copy],
            check=True,
        )
        subprocess.run([sys.executable, "-m", "edgert", "dms", copy, "--realtime"], check=True)


if __name__ == "__main__":
    main()
