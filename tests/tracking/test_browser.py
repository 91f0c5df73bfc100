import pytest

from tests.cli.test_processes import free_port, serving
from tests.report.test_page import CHROMIUM, QUIET
from tests.support import command, results, start

# The points are drawn on a canvas, so Plotly is asked where each one is.
POINTS = """plot => {
    const {xaxis, yaxis} = plot._fullLayout, corner = plot.getBoundingClientRect();
    return plot.data.map(({x: [seconds], y: [score]}) => [
        corner.x + xaxis._offset + xaxis.d2p(seconds), corner.y + yaxis._offset + yaxis.d2p(score), score,
    ]);
}"""


@pytest.mark.skipif(CHROMIUM is None, reason="no Chromium on PATH")
def test_the_printed_links_open_on_the_runs_and_on_accuracy_against_time(tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    # Four runs, two varied settings and a validation score: the tallest tooltip on the lowest plot.
    command("-m", "data.authors=60", "model=tree", "model.max_depth=2,4", "seed=0,1", cwd=tmp_path)
    accuracies = sorted(record["metrics"]["mean/accuracy"] for record in results(tmp_path / "runs"))
    port = free_port()
    ui = start("ui", "--port", port, cwd=tmp_path, start_new_session=True)
    with serving(ui, port), playwright.sync_playwright() as driver:
        links = dict(ui.stdout.readline().strip().split(": ") for _ in range(2))
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=QUIET.split())
        page = browser.new_page(viewport={"width": 1500, "height": 900})
        # Nothing but this server is asked, and not for its assistant, which can call on other services.
        page.route(lambda url: f"127.0.0.1:{port}" not in url or "/assistant/" in url, lambda route: route.abort())

        page.goto(links["Accuracy against time"])
        axes = page.locator(".axis-title")
        axes.first.wait_for()
        assert axes.all_text_contents() == ["Cost_seconds", "model.max_depth", "seed", "Accuracy"]

        page.get_by_role("tab", name="Scatter Plot").click()
        assert page.locator(".xtitle").text_content() == "Cost_seconds"
        assert page.locator(".ytitle").text_content() == "Accuracy"
        points = page.locator(".js-plotly-plot").evaluate(POINTS)
        assert sorted(score for _, _, score in points) == pytest.approx(accuracies)
        for x, y, score in points:
            page.mouse.move(x, y)
            tooltip = page.locator(".hovertext", has_text=f"Accuracy: {round(score, 3)}")
            text = tooltip.text_content(timeout=10_000)
            assert text.startswith("tree max_depth=") and "chance/mean/macro_f1" in text

        page.goto(links["MLflow"])
        playwright.expect(page.get_by_role("link", name="tree max_depth=")).to_have_count(4, timeout=30_000)
        playwright.expect(page.get_by_text("synthetic (")).to_have_count(4)
        browser.close()
