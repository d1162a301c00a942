"""WCAG's 4.5:1, computed from what the browser would paint."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

PAGES = {
    "": "Recent work",
    "session": "Not folded",
    "session?tab=messages&ref=m3&q=emoji": "half an",
    "cache": "Cause of the miss",
    "memories": "Importance",
    "memories?id=1": "Came from",
    "background": "Next task",
    "search": "by meaning",
    "settings": "Your config",
    "logs": "Problems",
}
# Every tone in every part that takes one, since no one page shows them all.
ADD_SAMPLES = """async () => {
    const [{ h }, { badge, notice }] = await Promise.all([import("./dom.js"), import("./ui.js")]);
    const tones = ["accent", "good", "warn", "bad", "blue", "violet", "amber", "grey"];
    const parts = () => [h("a", { href: "#" }, "link"), h("small", "small"), h("button.quiet", "quiet")];
    const samples = () => [
        tones.map((tone) => badge(tone, tone)), tones.slice(0, 4).map((tone) => notice(tone, tone, parts())),
        h("pre", h("ins", "ins"), h("del", "del"), h("mark", "mark"), h("span.muted", "muted")),
        h("pre.log", h("span.bad", "error"), h("span.warn", "warning")), h("button.danger", "danger"),
    ];
    document.body.append(h("div", samples(), h("div.card", samples()), h("div.pin", tones.map((t) => badge(t, t)))));
}"""
RATIOS = """() => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    function luminance(layers) {
        for (canvas.fillStyle of layers) canvas.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data]
            .map((v) => (v /= 255) <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    }
    const grounds = (node) => node ? [...grounds(node.parentElement), getComputedStyle(node).backgroundColor] : [];
    const hasText = (node) => [...node.childNodes].some((each) => each.nodeType === 3 && each.data.trim());
    return [...document.querySelectorAll("body :not(:disabled)")]
        .filter((node) => node.checkVisibility() && (hasText(node) || node.placeholder))
        .map((node) => {
            const { color } = getComputedStyle(node, node.placeholder ? "::placeholder" : null);
            const both = [luminance(grounds(node)), luminance([...grounds(node), color])];
            return [`${node.parentElement.className} > ${node.localName}.${node.className}`,
                    Math.max(...both) / Math.min(...both)];
        });
}"""


def test_all_text_stands_out_in_light_and_dark(page):
    page.goto("#/")
    page.evaluate(ADD_SAMPLES)
    faint = {}
    for address, landmark in PAGES.items():
        page.goto(f"#/{address}")
        expect(page.locator("main")).to_contain_text(landmark)
        for scheme in "light", "dark":
            page.emulate_media(color_scheme=scheme)
            ratios = page.evaluate(RATIOS)
            assert len(ratios) > 50
            faint |= {(scheme, name): round(ratio, 2) for name, ratio in ratios if ratio < 4.5}
    assert not faint
