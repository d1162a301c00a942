"""A comparison as one self-contained web page. It holds figures only, and nothing of the conversation."""

from html import escape
from importlib.resources import files
from string import Template

from longthread.evaluation.replay.chart import Series, line_chart
from longthread.evaluation.replay.comparison import EARLIER, OURS, OWN, Comparison


def render_page(comparison: Comparison, title: str) -> str:
    runs = {"own": comparison.own, "ours": comparison.ours}
    sizes = [Series(style, [step.tokens for step in run.steps], run.cuts) for style, run in runs.items()]
    costs = [Series(style, [step.input_cost for step in run.steps]) for style, run in runs.items()]
    return Template(files(__package__).joinpath("page.html").read_text(encoding="utf-8")).substitute(
        title=escape(title),
        headline=escape(comparison.headline()),
        requests=f"{len(comparison.ours.steps):,}",
        own=OWN,
        earlier=EARLIER,
        ours=OURS,
        size_chart=line_chart("Tokens in each request", sizes, _tokens, 340, comparison.model.window),
        cost_chart=line_chart("Input cost so far", costs, lambda cost: f"${cost:g}", 220),
        rows="".join(
            f'<tr><th scope="row">{label}</th><td>{"</td><td>".join(cells)}</td></tr>'
            for label, *cells in comparison.rows()
        ),
        notes="".join(f"<li>{escape(note)}</li>" for note in comparison.notes()),
    )


def _tokens(count: float) -> str:
    return f"{count / 1000:g}K" if count >= 1000 else f"{count:g}"
