"""A made-up yard, seen from above in 4K, with every type of rule."""

import numpy as np

from yardwatch.core.colours import describe
from yardwatch.core.messages import CROP_WH, THUMBNAIL_WH, Detections, Signature, Stamp

FPS, SIZE_WH = 5, (3840, 2160)
PX_A_METRE, _LIFE_S = 50, 40
_ANYWHERE = (
    *("no_helmet", "fake_helmet", "rider_no_helmet", "phone_use", "smoking"),
    *("fire", "loitering", "running", "stillness", "proximity"),
)


def site(cameras, source="push://"):
    names = [f"camera-{n}" for n in range(cameras)]
    floor = [
        {"pixel": [x, y], "metres": [x / PX_A_METRE, y / PX_A_METRE]}
        for x in (0, SIZE_WH[0])
        for y in (0, SIZE_WH[1])
    ]
    corners = [[0.3, 0.3], [0.7, 0.3], [0.7, 0.7], [0.3, 0.7]]
    line = {"points": [[0.5, 0.1], [0.5, 0.9]], "inside": [1, 0.5]}
    rules = [{"type": kind} for kind in _ANYWHERE]
    for name in names:
        rules += [{"type": k, "zone": name} for k in ("intrusion", "forbidden_vehicle", "crowding")]
        rules.append({"type": "line_crossing", "line": name})
    return {
        "camera_defaults": {"analyse_fps": FPS},
        "cameras": {n: {"source": source, "floor_image": SIZE_WH, "floor": floor} for n in names},
        "zones": {name: {"camera": name, "polygon": corners} for name in names},
        "lines": {name: {"camera": name, **line} for name in names},
        "rules": rules,
    }


def _feet(random, count, speeds_m_s, times_s):
    """(times, count, 2), and who each is: every so often one goes, and another comes elsewhere."""
    lives, ages_s = np.divmod(times_s[:, None] + random.uniform(0, _LIFE_S, count), _LIFE_S)
    who = lives.astype(int) * count + np.arange(count)
    room, everyone = np.subtract(SIZE_WH, 400), who.max() + 1
    starts, headings = random.random((everyone, 2)) * room, random.uniform(0, 7, everyone)
    paces = np.c_[np.cos(headings), np.sin(headings)] * random.choice(speeds_m_s, (everyone, 1))
    straight = starts[who] + paces[who] * PX_A_METRE * ages_s[..., None]
    return 200 + room - np.abs(straight % (2 * room) - room), who


def detections(camera, people, seconds, seed, start_s=1.8e9, crops=False):
    """Most walk, and some stand or run. One in four is bare-headed, and for every ten there
    is a truck, a phone and a cigarette."""
    random, times_s = np.random.default_rng(seed), np.arange(seconds * FPS) / FPS
    feet, who = _feet(random, people, (0, 1, 1.2, 1.4, 1.6, 3.5), times_s)
    wheels, _ = _feet(random, 1 + people // 10, (0, 2), times_s)
    clothes = random.integers(0, 255, (who.max() + 1, 4, 1, 3), np.uint8)
    looks = [look.repeat(CROP_WH[1] // 4, 0).repeat(CROP_WH[0], 1) for look in clothes]
    colours = np.vstack([describe(look, np.array([[0.0, 0, *CROP_WH]])) for look in looks])
    view = random.integers(0, 255, THUMBNAIL_WH[::-1], np.uint8)

    def scored(boxes):
        return np.c_[boxes, np.full(len(boxes), 0.8)]

    for n, time_s in enumerate(times_s.tolist()):
        boxes = np.tile(feet[n], 2) + random.normal([-20, -100, 20, 0], 1, (people, 4))
        trucks = np.tile(wheels[n], 2) + random.normal([-120, -130, 120, 0], 1, (len(wheels[n]), 4))
        seen, inspected = {}, n % FPS in (0, 2)
        if inspected:
            hands = scored(np.tile(feet[n], 2) + np.array([0, -80, 10, -70]))
            seen = {"phone": hands[who[n] % 10 == 1], "cigarette": hands[who[n] % 10 == 2]}
            seen |= {"fake_helmet": scored(boxes[who[n] % 8 == 0]), "fire": np.empty((0, 5))}
        yield Detections(
            Stamp(camera, n + 1, start_s + time_s, None, SIZE_WH),
            boxes,
            random.uniform(0.7, 0.9, people),
            colours[who[n]],
            np.where(who[n] % 4, 0.9, -0.9),
            crops=dict(enumerate(looks[i] for i in who[n])) if crops and inspected else None,
            sightings=seen,
            things={"truck": scored(trucks)},
            signature=None if n % FPS else Signature(view, n),
        )
