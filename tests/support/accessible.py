"""axe-core, from the dashboard's own packages."""

from pathlib import Path

_AXE = Path(__file__).parents[2] / "frontends/dashboard/node_modules/axe-core/axe.min.js"
_FINDINGS = """async () => {
    await Promise.all(document.getAnimations()
        .filter((each) => each.effect.getTiming().iterations !== Infinity)
        .map((each) => each.finished.catch(() => {})));
    const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
    return violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}\\n${node.failureSummary}`));
}"""


def assert_accessible(page):
    """As it stands: in the light theme at its own width, and in the dark one on a phone, with no sideways scroll."""
    assert _AXE.exists(), "These tests need `npm ci` in frontends/dashboard."
    if not page.evaluate("'axe' in window"):
        page.evaluate(_AXE.read_text(encoding="utf-8"))
    own = page.viewport_size
    for theme, size in (("dark", {"width": 390, "height": 844}), ("light", own)):
        page.emulate_media(color_scheme=theme)
        page.set_viewport_size(size)
        findings = page.evaluate(_FINDINGS)
        assert not findings, "\n".join([theme, *findings])
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
