"""Which of a file's video tracks is read."""

from __future__ import annotations

import logging

import av

from edgert._errors import InvalidInput

_log = logging.getLogger("edgert.source")
# FFmpeg's weights, in pixels.
_WEIGHT_OF_DEFAULT, _WEIGHT_OF_FRAMES = 5_000_000, 100_000_000


def choose_track(
    container: av.container.InputContainer, wanted: int | None, name: str
) -> av.VideoStream:
    """The one that `ffmpeg -i` takes, or that `-map 0:V:wanted` does. Cover art is no track."""
    cover_art = av.stream.Disposition.attached_pic
    tracks = [track for track in container.streams.video if not track.disposition & cover_art]
    if not tracks:
        raise InvalidInput("it has no video stream")
    listing = ", ".join(f"{number} ({_describe(track)})" for number, track in enumerate(tracks))
    if wanted is not None:
        if wanted >= len(tracks):
            raise InvalidInput(f"it has no video track {wanted}, only {listing}")
        return tracks[wanted]
    chosen = max(tracks, key=_weight)
    if len(tracks) > 1:
        _log.warning(
            "%s has %d video tracks: %s. Reading track %d; --video-track or video_track= chooses",
            *(name, len(tracks), listing, tracks.index(chosen)),
        )
    return chosen


def _weight(track: av.VideoStream) -> int:
    codec = track.codec_context
    return (
        (codec.width * codec.height if codec else 0)
        + _WEIGHT_OF_DEFAULT * bool(track.disposition & av.stream.Disposition.default)
        + _WEIGHT_OF_FRAMES * (track.start_time is not None)
    )


def _describe(track: av.VideoStream) -> str:
    codec = track.codec_context
    shape = f"{codec.name} {codec.width}x{codec.height}" if codec else "no decoder"
    title = track.metadata.get("title")
    return f"{shape} {title!r}" if title else shape
