from typing import final

import numpy as np
from numpy.typing import ArrayLike, NDArray

@final
class Tracker:
    """Gives each of one camera's objects an id that lasts from frame to frame.

    A copy has its tracks. A pickle has only its options, as for another process and its camera.

    A confident box that moves as expected is confirmed in its second frame, and a weak one in its
    fourth. A box without area gets -1, as do further boxes while `max_tracks` are all in view. A
    camera whose frames are steadily more than `max_gap` apart keeps what it finds in every frame. A
    small step back in time counts as no time.

    Speeds count in seconds and distances in box sizes, so the defaults hold for any rate and
    picture size. Each track has three Kalman filters, from steady to erratic, weighted by how well
    they predict. All pairs of tracks and boxes are settled at once by their likelihood, with
    ByteTrack's preference for confident boxes. Three or more tracks that miss in the same direction
    are taken for a move of the camera.
    """

    def __init__(
        self,
        *,
        start_score: float = 0.25,
        confident_score: float = 0.6,
        max_gap: float = 1.5,
        max_tracks: int = 10000,
    ) -> None:
        """A box below `start_score` can continue a track, but not start one.

        Boxes of `confident_score` or more are preferred, and confirmed sooner. A track that is not
        found keeps its id for `max_gap` seconds. Beyond `max_tracks`, those lost longest end.
        """
    def update(
        self,
        boxes: ArrayLike,
        scores: ArrayLike,
        classes: ArrayLike | None = None,
        *,
        timestamp: float,
    ) -> NDArray[np.int64]:
        """An id from 1 for each of one frame's boxes, or -1 while it is unconfirmed.

        `boxes` is (N, 4): x1, y1, x2, y2. `timestamp` is in seconds; one that lies more than
        `max_gap` before the last ends every track. A track never changes its class. Call this for
        a frame without boxes too, but not for a dropped one. Raises InvalidInput, and changes
        nothing, if the lengths differ, a number is not finite or a box's corners are swapped.
        """
    def reset(self) -> None:
        """Ends every track, as for a cut to another scene. Their ids are not used again."""
    @property
    def size(self) -> int:
        """The number of tracks that it holds: unconfirmed, found and lost."""
