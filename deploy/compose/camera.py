"""Compose's demo camera: the sample video, sent in a loop to an RTSP URL."""

import sys
import time
from pathlib import Path

from deploy.local.camera import publishing
from deploy.local.footage import sample_frames, write_video

_CLIP = Path("camera.mp4")


def main(url: str, sign: str) -> None:
    """The file `sign` appears once frames go out. If they stop, it exits to be restarted."""
    if not _CLIP.exists():
        write_video(Path("draft.mp4"), sample_frames()).replace(_CLIP)
    with publishing(_CLIP, url) as sent_s:
        while True:
            time.sleep(5)
            if not sent_s:
                sys.exit("The RTSP server takes no frames.")
            sent_s.clear()
            Path(sign).touch()


if __name__ == "__main__":
    main(*sys.argv[1:])
