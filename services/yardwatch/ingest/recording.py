"""A video file as a source of frames."""

import contextlib
import threading
from collections.abc import Callable
from pathlib import Path

from yardwatch.core.camera import Camera
from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import Ending, Frame, Signal, StreamEnd
from yardwatch.ingest.decoder import Decoder
from yardwatch.ingest.stage import Bookmark, IngestStage, Keeping
from yardwatch.ingest.timing import Timeline

_MISSING_S = 1.0  # Sound often runs on a little after the last picture.


class Recording:
    """Refuses a file without a single readable picture; of any other it reads what it can."""

    live = False

    def __init__(
        self,
        name: str,
        camera: Camera,
        started_s: float,
        every_frame: bool,
        keeping: Keeping | None = None,
    ) -> None:
        """With `every_frame`, the frames that are not analysed are passed on too."""
        self._name, self._camera, self._every_frame = name, camera, every_frame
        self._started_s, self._keeping = started_s, keeping
        self.bookmark: Bookmark | None = None
        self._resumable = False
        with contextlib.closing(Decoder(Path(camera.source))) as decoder:
            if next(decoder.pictures(), None) is None:
                raise InvalidInput(f"{camera.source}: none of its pictures can be decoded")
            self.duration_s = decoder.duration_s

    def keep_place(self, since: Bookmark | None) -> None:
        """Go on from there, and move `bookmark` along.

        Every picture is then decoded, since skipping shifts the places at which they come out.
        """
        self.bookmark, self._resumable = since, True

    def read(self, emit: Callable[[Frame | Signal], None], stop: threading.Event) -> None:
        with contextlib.closing(Decoder(Path(self._camera.source))) as decoder:
            timeline = Timeline(1 / decoder.fps)
            stage = IngestStage(self._name, self._camera, timeline, self._started_s, self._keeping)
            if self.bookmark:
                stage.resume(self.bookmark)
            problems, held = [], None
            place = self.bookmark.place if self.bookmark else None
            same_beat = None if self._every_frame or self._resumable else stage.same_beat
            try:
                for picture in decoder.pictures(place, same_beat):
                    if stop.is_set():
                        return
                    if place and picture.packet == place.packet:
                        stage.recall(picture)
                        continue
                    if held:
                        frame = stage.process(held)
                        if frame.small is not None or self._every_frame:
                            if self._resumable:
                                self.bookmark = stage.bookmark(held) or self.bookmark
                            emit(frame)
                    held = picture
            except InvalidInput as error:
                problems.append(str(error))
            if held:
                emit(stage.process(held, last=True))
        if decoder.damaged_packets:
            problems.append(f"{decoder.damaged_packets} damaged packets were passed over")
        read_s = stage.offset_s + 1 / decoder.fps
        if self.duration_s and read_s < self.duration_s - _MISSING_S:
            problems.append(f"only {read_s:.1f} s of its {self.duration_s:.1f} s could be read")
        emit(
            StreamEnd(self._name, stage.time_s, Ending.RECORDING_ENDED, "; ".join(problems) or None)
        )
