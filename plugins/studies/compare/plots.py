"""A scenario's two plots, as SVG that needs no script. Savings are in the plant's unit of cost."""

import math
from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

from steadyhand.plugins.studies.compare.design import HINDSIGHT
from steadyhand.plugins.studies.compare.standings import BySeed, Standing, savings
from steadyhand.runtime.settings import format_duration

_COLOURS = ("#1f7ad6", "#e07b00", "#1a9e6b", "#d1477a", "#8a63d2", "#a08a00", "#00a3b4", "#c4432b")
_WIDTH, _ROW, _HEIGHT, _LEFT, _EDGE = 480, 38, 240, 56, 24


class Axis:
    """Maps values, and zero, onto pixels."""

    def __init__(self, values: Sequence[float], first_px: float, last_px: float) -> None:
        low, high = min([0, *values]), max([0, *values])
        rough = (high - low or 1) / 5
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * each for each in (1, 2, 5, 10) if power * each >= rough)
        first = math.floor(low / step)
        self.ticks = [step * n for n in range(first, max(math.ceil(high / step), first + 1) + 1)]
        self._pixels = (first_px, last_px)

    def __call__(self, value: float) -> str:
        return f"{np.interp(value, (self.ticks[0], self.ticks[-1]), self._pixels):.1f}"


def colours(rows: Sequence[Standing]) -> dict[str, str]:
    """The baseline and the optimum are grey."""
    tones = {row.contender: _COLOURS[i % len(_COLOURS)] for i, row in enumerate(rows[1:])}
    return tones | dict.fromkeys((rows[0].contender, HINDSIGHT), "var(--trusted)")


def intervals(rows: Sequence[Standing], results: Mapping[str, BySeed]) -> str:
    """Draw each contender's saving: a dot for each seed, the mean, and its interval."""
    baseline, tones = results[rows[0].contender], colours(rows)
    drawn = [
        (row, row.saving, row.saving_margin or 0) for row in rows[1:] if row.saving is not None
    ]
    dots = {
        r.contender: list(savings(results[r.contender], baseline).values()) for r, _, _ in drawn
    }
    ends = [mean + side * spread for _, mean, spread in drawn for side in (-1, 1)]
    x = Axis([*ends, *(dot for each in dots.values() for dot in each)], _EDGE, _WIDTH - _EDGE)
    bottom = _ROW * len(drawn) + 4
    parts = []
    for tick in x.ticks:
        parts += [_rule(f"M{x(tick)} 0V{bottom}", tick), _text(x(tick), bottom + 16, f"{tick:g}")]
    for index, (row, mean, spread) in enumerate(drawn):
        y, tone = _ROW * index + 27, tones[row.contender]
        parts += [
            _text(0, y - 12, row.contender, "start", "name"),
            f'<g style="color:{tone}"><path class="span" '
            f'd="M{x(mean - spread)} {y}H{x(mean + spread)}M{x(mean)} {y - 7}v14"/>',
            *(f'<circle cx="{x(dot)}" cy="{y}" r="3.5"/>' for dot in dots[row.contender]),
            "</g>",
        ]
    return _svg(bottom + 22, parts, "Saving against the baseline")


def courses(rows: Sequence[Standing], results: Mapping[str, BySeed]) -> str:
    """Draw how each contender's mean saving grew through the run."""
    baseline, tones, lines = results[rows[0].contender], colours(rows), {}
    for name in (row.contender for row in rows[1:] if row.contender != HINDSIGHT):
        pairs = [(baseline[s], results[name][s]) for s in savings(results[name], baseline)]
        if pairs:
            lines[name] = np.mean([np.subtract(a.course, b.course) for a, b in pairs], axis=0)
    y = Axis([value for line in lines.values() for value in line], _HEIGHT - _EDGE, 8)
    right, parts = _WIDTH - _EDGE, []
    for tick in y.ticks:
        label = _text(_LEFT - 6, float(y(tick)) + 4, f"{tick:g}", "end")
        parts += [_rule(f"M{_LEFT} {y(tick)}H{right}", tick), label]
    duration_s = max(result.duration_s for result in baseline.values())
    for share in (0, 0.25, 0.5, 0.75, 1):
        label = format_duration(share * duration_s) if share else "0"
        parts.append(_text(_LEFT + share * (right - _LEFT), _HEIGHT - 6, label))
    for name, line in lines.items():
        xs = np.linspace(_LEFT, right, len(line))
        points = " ".join(f"{at:.1f},{y(value)}" for at, value in zip(xs, line, strict=True))
        title = f"<title>{escape(name)}</title>"
        parts.append(f'<polyline style="color:{tones[name]}" points="{points}">{title}</polyline>')
    return _svg(_HEIGHT, parts, "Saving so far")


def _rule(path: str, tick: float) -> str:
    return f'<path class="{"rule" if tick else "zero"}" d="{path}"/>'


def _text(x: float | str, y: float, text: str, anchor: str = "middle", kind: str = "") -> str:
    return f'<text class="{kind}" x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'


def _svg(height: int, parts: Sequence[str], label: str) -> str:
    box = f"0 0 {_WIDTH} {height}"
    return f'<svg viewBox="{box}" role="img" aria-label="{label}">{"".join(parts)}</svg>'
