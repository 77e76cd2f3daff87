"""MediaPipe's side of dms.py. It runs in an environment of its own, and answers a line a pass."""

import json
import sys
import time

import cv2
from mediapipe.python.solutions.face_mesh import FaceMesh

_NOSE_TIP = 1


def one_pass(clip: str, threads: int) -> dict[str, object]:
    """With no threads named, OpenCV chooses."""
    cv2.setNumThreads(threads or -1)
    noses = []
    with FaceMesh(refine_landmarks=True) as mesh:
        # Its models load on the first frame, and loading is not what is timed.
        mesh.process(cv2.cvtColor(cv2.VideoCapture(clip).read()[1], cv2.COLOR_BGR2RGB))
        cpu, wall = time.process_time(), time.perf_counter()
        video = cv2.VideoCapture(clip, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, threads])
        while (image := video.read()[1]) is not None:
            rgb = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
            rgb.flags.writeable = False  # Spares MediaPipe a copy.
            for face in mesh.process(rgb).multi_face_landmarks or ():
                nose = face.landmark[_NOSE_TIP]
                noses.append((nose.x * image.shape[1], nose.y * image.shape[0]))
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    return {"cpu": cpu, "wall": wall, "noses": noses}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(one_pass(**json.loads(line))), flush=True)
