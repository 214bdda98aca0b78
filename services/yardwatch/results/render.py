"""Annotated H.264 video of one camera."""

import shutil
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import structlog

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
_WHOLE = {"movflags": "+faststart"}
# It plays after a crash, and needs neither an index in memory nor rewriting after days.
_IN_PIECES = {"movflags": "+delay_moov", "frag_duration": "2000000", "flush_packets": "1"}
_LONGEST_GAP_S = 3600  # An MP4 cannot hold one of 7 hours.
_RESERVE_BYTES = 1e9
_STYLES = {
    Headwear.HELMET: (" helmet", drawing.GREEN),
    Headwear.BARE: (" bare", drawing.AMBER),
    Headwear.UNKNOWN: ("", drawing.GREY),
}
log = structlog.get_logger()


class Renderer:
    """Frames keep their own times. Between analysed ones, boxes move on at their last speed."""

    def __init__(self, path: Path, site: Site, camera: str, first: Frame) -> None:
        self._camera, self._folder, self._live = camera, path.parent, first.stamp.offset_s is None
        self.configure(site)
        shrink = min(1, _MAX_SIDE_PX / max(first.stamp.size_wh))
        width, height = (max(2, int(side * shrink) // 2 * 2) for side in first.stamp.size_wh)
        self._size_wh, self._started_s = (width, height), first.stamp.time_s
        options = dict(_IN_PIECES if self._live else _WHOLE)
        self._container = av.open(f"file:{path}", "w", "mp4", options=options)
        self._stream = self._container.add_stream("libx264", options=dict(_X264))
        self._stream.width, self._stream.height, self._stream.pix_fmt = width, height, "yuv420p"
        self._stream.codec_context.time_base = _TIME_BASE
        self._last_pts, self._last_s, self._full = -1, self._started_s, False
        self._assessment: Assessment | None = None

    def configure(self, site: Site) -> None:
        self._site, self._causes = site, [rule.cause for rule in site.rules_of(self._camera)]

    def add(self, frame: Frame, assessment: Assessment | None) -> None:
        if self._live and not self._has_room():
            return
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
        step_s, self._last_s = frame.stamp.time_s - self._last_s, frame.stamp.time_s
        if not 0 <= step_s <= _LONGEST_GAP_S:  # A long outage, or a step of the clock.
            self._started_s += step_s - 1
        pts = round((frame.stamp.time_s - self._started_s) / _TIME_BASE)
        picture.pts = self._last_pts = max(pts, self._last_pts + 1)
        picture.time_base = _TIME_BASE
        self._container.mux(self._stream.encode(picture))

    def _has_room(self) -> bool:
        """Video without end must not take the disk from incidents and their evidence."""
        disk = shutil.disk_usage(self._folder)
        if not self._full and disk.free < min(_RESERVE_BYTES, disk.total / 10):
            self._full = True
            log.warning("the video ends here", camera=self._camera, cause="its disk is nearly full")
        return not self._full

    def close(self) -> None:
        if self._last_pts >= 0:
            self._container.mux(self._stream.encode(None))
        self._container.close()
