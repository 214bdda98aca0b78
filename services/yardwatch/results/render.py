"""Annotated H.264 video of one camera."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from yardwatch.core.boxes import rescaled
from yardwatch.core.messages import Assessment, Frame, Headwear
from yardwatch.core.site import Site
from yardwatch.runtime import drawing

_MAX_SIDE_PX = 1920
_TIME_BASE = Fraction(1, 90_000)
# The quickest preset, with the two cheap tools that win back most of its size and looks.
_X264 = {
    "preset": "ultrafast",
    "x264-params": "cabac=1:deblock=0,0",
    "crf": "25",
    "colorspace": "bt470bg",
}
_STYLES = {
    Headwear.HELMET: (" helmet", drawing.GREEN),
    Headwear.BARE: (" bare", drawing.AMBER),
    Headwear.UNKNOWN: ("", drawing.GREY),
}


class Renderer:
    """Frames keep their own times. Between analysed ones, boxes move on at their last speed."""

    def __init__(self, path: Path, site: Site, camera: str, first: Frame) -> None:
        self._camera = camera
        self.configure(site)
        shrink = min(1, _MAX_SIDE_PX / max(first.stamp.size_wh))
        width, height = (max(2, int(side * shrink) // 2 * 2) for side in first.stamp.size_wh)
        self._size_wh, self._started_s = (width, height), first.stamp.time_s
        self._container = av.open(f"file:{path}", "w", "mp4", options={"movflags": "+faststart"})
        self._stream = self._container.add_stream("libx264", options=dict(_X264))
        self._stream.width, self._stream.height, self._stream.pix_fmt = width, height, "yuv420p"
        self._stream.codec_context.time_base = _TIME_BASE
        self._last_pts = -1
        self._assessment: Assessment | None = None

    def configure(self, site: Site) -> None:
        self._site, self._causes = site, [rule.cause for rule in site.rules_of(self._camera)]

    def add(self, frame: Frame, assessment: Assessment | None) -> None:
        self._assessment = assessment = assessment or self._assessment
        rgb = frame.pixels(self._size_wh)
        drawing.draw_places(rgb, self._site, self._camera, self._causes)
        if assessment:
            tracks = assessment.tracks
            moved = np.tile(tracks.velocities_xy, 2) * (frame.stamp.time_s - tracks.stamp.time_s)
            boxes = rescaled(tracks.boxes + moved, tracks.stamp.size_wh, self._size_wh)
            for track_id, box in zip(tracks.ids.tolist(), boxes, strict=True):
                text, colour = _STYLES[assessment.headwear[track_id]]
                if hazards := assessment.hazards[track_id]:
                    text, colour = " " + ", ".join(hazards), drawing.RED
                drawing.draw_box(rgb, box, f"{track_id}{text}", colour)
            for title, box in assessment.others:
                box = rescaled(box, tracks.stamp.size_wh, self._size_wh)
                drawing.draw_box(rgb, box, title, drawing.RED)
        picture = av.VideoFrame.from_numpy_buffer(rgb, "rgb24")
        pts = round((frame.stamp.time_s - self._started_s) / _TIME_BASE)
        picture.pts = self._last_pts = max(pts, self._last_pts + 1)
        picture.time_base = _TIME_BASE
        self._container.mux(self._stream.encode(picture))

    def close(self) -> None:
        self._container.mux(self._stream.encode(None))
        self._container.close()
