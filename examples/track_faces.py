"""Finds and tracks the faces in a video, runs a second model on each, and draws the answers.

Usage: track_faces.py FACE_DETECTOR SECOND_MODEL VIDEO OUT.mp4
"""

import sys

import edgert

detector, second_model, source, output = sys.argv[1:]
faces = edgert.Pipeline(detector, track=True, then=second_model)
results = edgert.stream(faces, source, keep_frames=True)
with results, edgert.VideoWriter(output, fps=results.source.fps) as video:
    for result in results:
        assert result.frame
        video.write(edgert.draw(result.frame, result.outputs), result.timestamp)
        for face in result.outputs:
            print(f"frame {result.index}: face {face.track}: {face.then}")
