"""The files that the parts share, each made when it is first needed."""

import contextlib
import functools
import itertools
import json
import time
from collections import Counter

import numpy as np

from benchmarks import incident_list
from benchmarks.interfaces import crowd
from deploy.local.footage import sample_frames, write_video
from yardwatch.alerting.recorder import Recorder
from yardwatch.behaviour.stage import BehaviourStage
from yardwatch.core.messages import Assessment, Ending, Event, Identity, StreamEnd
from yardwatch.models.detector import resized
from yardwatch.results.folder import ResultsFolder
from yardwatch.results.monitor import Monitor
from yardwatch.results.run_site import RunSite
from yardwatch.tracking.stage import TrackingStage

SIZES_WH = (640, 360), (3840, 2160)
VIDEO_FRAMES, HISTORIES = 30, (500, 50_000)


class Inputs:
    def __init__(self, folder, seed):
        self._folder, self.seed, self._numbers = folder, seed, itertools.count()
        for name in ("video", "pictures", "history", "run"):
            setattr(self, name, functools.cache(getattr(self, name)))

    def new(self, suffix=""):
        return self._folder / f"{next(self._numbers)}{suffix}"

    def text(self, suffix, content):
        (path := self.new(suffix)).write_text(content)
        return path

    def site_file(self, cameras):
        return self.text(".yaml", json.dumps(crowd.site(cameras, str(self.video(SIZES_WH[0])))))

    def pictures(self, size_wh):
        return [resized(rgb, size_wh) for rgb in sample_frames(3)]

    def video(self, size_wh):
        pictures = (resized(rgb, size_wh) for rgb in sample_frames(VIDEO_FRAMES))
        return write_video(self.new(".mp4"), pictures)

    def history(self, count):
        """A run's folder with so many incidents."""
        incident_list.fill(folder := self.new(), count)
        return folder

    def run(self, cameras, people, seconds):
        """A run's folder of the made-up yard, without evidence, and each stage's CPU time."""
        file, out, spent = RunSite(self.site_file(cameras), [], None), self.new(), Counter()
        site, picture = file.first, np.zeros((352, 640, 3), np.uint8)

        @contextlib.contextmanager
        def timed(stage, clock=time.thread_time):
            began = clock()
            yield
            spent[stage] += clock() - began

        tracking, behaviour, told = TrackingStage(site), BehaviourStage(site), []
        results = ResultsFolder(out, site, False, lambda *_: None)
        monitor = Monitor(out, site, file.begin(out, "people"), results.coverage)
        scenes = [
            [*crowd.detections(name, people, seconds, self.seed + n), end]
            for n, name in enumerate(site.cameras)
            for end in [StreamEnd(name, 1.8e9 + seconds, Ending.RECORDING_ENDED)]
        ]
        with timed("all", time.process_time):  # Results have a thread of their own.
            for message in itertools.chain(*zip(*scenes, strict=True)):
                with timed("tracking"):
                    tracks = tracking.process(message)
                with timed("behaviour"):
                    found = behaviour.process(tracks)
                for one in [tracks, *(one for one in found if isinstance(one, Identity))]:
                    results.add(one)
                seen = (picture, found[-1]) if found and isinstance(found[-1], Assessment) else None
                monitor.add(tracks, seen)
                monitor.tick()
                told.append([one for one in found if isinstance(one, Event)])
            monitor.close()
        spent["results"] = spent.pop("all") - spent["tracking"] - spent["behaviour"]
        recorder = Recorder(site, out, lambda _: None, {})
        with timed("incidents", time.process_time):
            for events in filter(None, told):
                recorder.tell(events[0].camera, events)
            recorder.close()
        with timed("results"):
            results.close()
        return out, spent
