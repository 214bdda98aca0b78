"""Makes photographs look like CCTV: dull, dark, grey, blurred, compressed and obstructed."""

import math

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from yardwatch.core.arrays import Image
from yardwatch.models.detector import resized

_LUMA = np.array([0.299, 0.587, 0.114])
_DYES = (200, 30, 40), (225, 225, 225), (230, 190, 40), (30, 80, 180), (235, 110, 30), (30, 30, 35)


def recolour(rgb: Image, random: Generator, any_hue: bool = True) -> Image:
    """Change saturation, white balance, contrast and brightness in one pass."""
    saturation = 0.0 if random.random() < 0.08 else random.uniform(0.45, 1.3)
    mix = saturation * np.eye(3) + (1 - saturation) * _LUMA
    if any_hue and random.random() < 0.15:  # Clothes and helmets come in every colour; fire not.
        mix = mix[random.permutation(3)]
    contrast = random.uniform(0.35, 0.7) if random.random() < 0.12 else random.uniform(0.7, 1.25)
    gains = contrast * np.exp(random.normal(0, 0.04, (3, 1)))
    lift = np.full((3, 1), (1 - contrast) * random.uniform(0, 140) + random.normal(0, 8))
    return np.asarray(cv2.transform(rgb, np.hstack([gains * mix, lift])), np.uint8)


def blank(rgb: Image, random: Generator) -> None:
    """Paint a view of nothing, as a covered lens, a wall or a test card gives."""
    rgb[:] = random.integers(256) + random.integers(-1, 2, 3) * random.integers(30) & 255
    for _ in range(random.integers(3)):
        first, second = random.integers(-len(rgb) // 2, len(rgb), (2, 2)).tolist()
        cv2.rectangle(rgb, first, second, [int(random.integers(256))] * 3, -1)


def obstruct(rgb: Image, people_xyxy: NDArray[np.float64], random: Generator) -> None:
    """Draw posts, in front of some people and on their own, so that a post is no person."""
    height, width = rgb.shape[:2]
    posts = [box for box in people_xyxy if random.random() < 0.07]
    if random.random() < 0.1:
        x, y, length = random.uniform(0, width), random.uniform(0, height), random.uniform(30, 120)
        posts.append(np.array([x, y - length, x + length / 3, y]))
    for left, top, right, bottom in posts:
        x, half = random.uniform(left, right), (right - left) * random.uniform(0.03, 0.16)
        start = top + (bottom - top) * random.uniform(0.3, 0.6)
        colour = rgb[random.integers(height), random.integers(width)].tolist()
        end = bottom + (bottom - top) * random.uniform(0, 0.3)
        cv2.rectangle(rgb, (int(x - half), int(start)), (int(x + half), int(end)), colour, -1)


def dye(rgb: Image, heads_xyxy: NDArray[np.float64], random: Generator) -> None:
    """Give hats the bright colours of helmets, so that only shape and cloth tell them apart."""
    for left, top, right, bottom in heads_xyxy:
        crown = np.zeros(rgb.shape[:2], np.float32)
        centre = round((left + right) / 2), round(top + 0.2 * (bottom - top))
        axes = round(0.5 * (right - left)), round(0.24 * (bottom - top))
        cv2.ellipse(crown, centre, axes, 0, 0, 360, (1,), -1)
        if crown.sum() < 12:
            continue
        cloth = np.median(rgb[crown > 0], 0)
        alike = (1.6 - np.abs(rgb - cloth).mean(2) / 25).clip(0, 1)
        cv2.ellipse(
            crown, centre, (round(1.3 * axes[0]), round(1.4 * axes[1])), 0, 0, 360, (1,), -1
        )
        share = cv2.blur(crown * alike, (2, 2))[..., None]
        colour = np.array(_DYES[random.integers(len(_DYES))]) + random.normal(0, 15, 3)
        rgb[:] = (rgb + share * (colour - cloth)).clip(0, 255)


def degrade(rgb: Image, random: Generator) -> Image:
    """Blur, add noise and compress, each some of the time."""
    if random.random() < 0.2:
        across, down = random.uniform(0.3, [1.4, 1.0])
        cv2.GaussianBlur(rgb, (5, 5), across, rgb, down)
    if random.random() < 0.1:
        noise = random.integers(0, random.integers(4, 24), rgb.shape, np.uint8)
        cv2.add(rgb, noise, rgb)
    return _compressed(rgb, random) if random.random() < 0.2 else rgb


def coarsen(rgb: Image, factor: float, random: Generator) -> Image:
    """As if filmed with `factor` times fewer pixels a side, compressed, and enlarged again."""
    height, width = rgb.shape[:2]
    small = resized(rgb, (math.ceil(width / factor), math.ceil(height / factor)))
    return resized(_compressed(small, random), (width, height))


def _compressed(rgb: Image, random: Generator) -> Image:
    _, jpeg = cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, int(random.uniform(30, 90))])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8)
