"""Line charts over the requests of a session, as inline SVG. The page's style sheet colours them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from html import escape

from longthread.evaluation.replay.scores import Cut

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 920, 56, 16, 22, 40


@dataclass(frozen=True)
class Series:
    style: str
    values: Sequence[float]  # one for each request
    cuts: Sequence[Cut] = ()


def line_chart(
    title: str, series: Sequence[Series], label: Callable[[float], str], height: int, window: int = 0
) -> str:
    requests = len(series[0].values)
    highest = max(value for line in series for value in line.values)
    window = window if window <= 2 * highest else 0  # a distant window would flatten the lines
    top = max(highest, window) or 1

    def x(request: float) -> float:
        return round(LEFT + (WIDTH - LEFT - RIGHT) * (request - 1) / max(1, requests - 1), 1)

    def y(value: float) -> float:
        return round(height - BOTTOM - (height - BOTTOM - TOP) * value / top, 1)

    shapes = []
    for tick in _ticks(top):
        shapes.append(f'<path class="grid" d="M{LEFT} {y(tick)}H{WIDTH - RIGHT}"/>')
        shapes.append(f'<text x="{LEFT - 8}" y="{y(tick) + 4}" text-anchor="end">{escape(label(tick))}</text>')
    for request in sorted({max(1, round(tick)) for tick in _ticks(requests)}):
        shapes.append(f'<text x="{x(request)}" y="{y(0) + 18}" text-anchor="middle">{request:,}</text>')
    shapes.append(f'<text x="{WIDTH - RIGHT}" y="{height - 4}" text-anchor="end">request</text>')
    if window:
        shapes.append(f'<path class="window" d="M{LEFT} {y(window)}H{WIDTH - RIGHT}"/>')
        shapes.append(f'<text x="{WIDTH - RIGHT}" y="{y(window) - 7}" text-anchor="end">window</text>')
    for line in series:
        points = " ".join(f"{x(request)},{y(value)}" for request, value in enumerate(line.values, 1))
        shapes.append(f'<g class="{line.style}"><polygon points="{x(1)},{y(0)} {points} {x(requests)},{y(0)}"/>')
        shapes.append(f'<polyline points="{points}"/>')
        for request, reason in line.cuts:
            tip = f"<title>Request {request:,}: {escape(reason)}</title>"
            shapes.append(f'<circle cx="{x(request)}" cy="{y(line.values[request - 1])}" r="3.5">{tip}</circle>')
        shapes.append("</g>")
    return f'<svg viewBox="0 0 {WIDTH} {height}" role="img" aria-label="{escape(title)}">{"".join(shapes)}</svg>'


def _ticks(top: float) -> Iterator[float]:
    """Round numbers from 0 to `top`, at most seven."""
    power = 10.0 ** math.floor(math.log10(top / 6))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= top / 6)
    return (index * step for index in range(math.floor(top / step) + 1))
