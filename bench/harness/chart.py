"""Results as an SVG bar chart. Each workload's bars are scaled to its slowest engine."""

from collections.abc import Sequence
from html import escape

from .comparison import Result
from .engines import OURS

WIDTH, MARGIN, ROW, GAP = 760, 16, 17, 12
BAR_LEFT, BAR_WIDTH = 250, 340
OUR_COLOR, BASELINE_COLOR = "#d9480f", "#adb5bd"


def render_svg(results: Sequence[Result]) -> str:
    y = MARGIN
    shapes = [_render_text(MARGIN, y, "Seconds from file to sorted file; shorter is better")]
    y += ROW + GAP
    for result in results:
        shapes.append(_render_text(MARGIN, y, result.name, 'font-weight="bold"'))
        slowest = max((sample.seconds for sample in result.samples.values()), default=0)
        for name, sample in result.samples.items():
            length = BAR_WIDTH * sample.seconds / slowest
            color, label = BASELINE_COLOR, f"{sample.seconds:.3g} s"
            if name == OURS:
                color = OUR_COLOR
                if ratio := result.ratio(result.fastest_peer):
                    label += f", {ratio:.1f}x as fast as {result.fastest_peer}"
            shapes += [
                _render_text(BAR_LEFT - 6, y, name, 'text-anchor="end"'),
                f'<path d="M{BAR_LEFT} {y}h{length:.1f}v{ROW - 3}H{BAR_LEFT}z" fill="{color}"/>',
                _render_text(BAR_LEFT + length + 6, y, label),
            ]
            y += ROW
        y += GAP
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" '
        f'viewBox="0 0 {WIDTH} {y}" font-family="sans-serif" font-size="12" fill="#212529">'
    )
    background = '<rect width="100%" height="100%" fill="white"/>'
    return "\n".join([opening, background, *shapes, "</svg>\n"])


def _render_text(x: float, top: int, text: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{top + 11}" {style}>{escape(text)}</text>'
