"""A forecast in the window, from the table to the saved file."""

import numpy as np
import pandas as pd
from PySide6.QtCore import QPoint

from tests.support.series import sales


def open_sales(user, tmp_path, frame):
    frame.to_csv(tmp_path / "sales.csv", index=False)
    user.open(tmp_path / "sales.csv")
    return user.panel("Table")


def test_a_table_of_series_is_forecast_and_saved(user, tmp_path):
    bar = open_sales(user, tmp_path, sales()).bar
    assert (bar.task.currentText(), bar.horizon.text(), bar.period.text()) == (
        "a forecast",
        "12",
        "months",
    )
    assert bar.horizon.isVisible() and not bar.new_rows.isVisible()
    user.fill(bar.horizon, 6)
    user.settle()
    user.train()
    user.settle()
    assert "for Theta and" in user.banner
    assert user.window.document.project.chosen_run.name == "Run 2 on all rows"
    user.switch_to("Results")
    user.settle()
    panel = user.panel("Forecast")
    chart = panel.plot.chart
    assert panel.isVisible() and not user.window.workspace.tabs["New rows"].isVisible()
    assert (
        chart.subject == "sales, total of 3 series" and len(chart.forecast.days) == 7 and chart.past
    )
    user.choose(panel.series, "south")
    user.choose(panel.level, "80% range")
    user.settle()
    assert 1000 < panel.plot.chart.forecast.values.mean() < 3000 and "80%" in panel.caption.text()
    user.click(panel.save)
    user.name_file(tmp_path / "forecast.csv")
    user.settle()
    saved = pd.read_csv(tmp_path / "forecast.csv").query("store == 'south'")
    np.testing.assert_allclose(saved.upper, panel.plot.chart.bounds[1][1:])
    sales(73).query("month >= '2021'").to_csv(tmp_path / "january.csv", index=False)
    user.click(panel.open)
    user.name_file(tmp_path / "january.csv")
    user.settle()
    assert panel.plot.chart.forecast.days[0] - chart.forecast.days[0] == 31
    for title in user.window.workspace.tabs.keys() - {
        "Threshold",
        "Drivers",
        "New rows",
        "Predict",
    }:
        user.show(user.panel(title))
        user.settle()
        assert (
            title in ("Rate", "Sweep", "Search", "Experiments") or not user.panel(title).is_empty
        ), title
    assert user.panel("Predictions").series.chart.past


def test_the_task_and_the_known_inputs_can_be_changed(user, tmp_path):
    panel = open_sales(user, tmp_path, sales(promotion=0.5))
    user.choose(panel.bar.task, "a number")
    user.settle()
    assert "Theta" not in user.chain and not user.document.report.errors
    user.choose(panel.bar.task, "a forecast")
    user.settle()
    headings = user.show(panel.grid.headings)
    section = panel.grid.cells.columns.index(user.document.data.table.column("promotion"))
    place = QPoint(headings.sectionViewportPosition(section) + 25, 10)
    user.click(user.at(headings.viewport(), place))
    user.pick(panel.menu, "Known in Advance")
    user.settle()
    assert [use.reason for use in panel.grid.cells.uses][:3] == [
        "the time",
        "the series",
        "known in advance",
    ]
    user.train()
    user.switch_to("Results")
    user.settle()
    forecast = user.panel("Forecast")
    assert 'needs "promotion" from 2021-01-01' in forecast.notes.text()
    assert forecast.plot.chart.past and not forecast.save.isEnabled()
