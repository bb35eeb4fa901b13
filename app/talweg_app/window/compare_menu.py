"""The comparisons, one action each."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from talweg.training.tuning.variants import SWEEPS
from talweg_app.controllers.comparisons import Comparisons
from talweg_app.widgets.basics import Action


def compare_menu(
    window: QWidget, comparisons: Comparisons, show_experiments: Callable[[], None]
) -> QMenu:
    menu, action = QMenu("&Compare", window, toolTipsVisible=True), partial(Action, window)
    tip = "Try many networks for a minute, then train the best in the place of this one."
    menu.addAction(action("Find the &Best Network", tip, comparisons.search))
    tip = "Train with each optimizer from the same weights, with all rows in every step."
    menu.addAction(action("Race the &Optimizers", tip, comparisons.race))
    tip = "Train the network as it is with all its skips, and with all of them muted."
    menu.addAction(action("With and Without the S&kips", tip, comparisons.compare_skips))
    tip = "Try the usual remedies on copies of this run, and compare them."
    menu.addAction(action("Show the &Experiments", tip, show_experiments))
    menu.addSeparator()
    for count in (3, 10, 30):
        tip = "Train from other initial weights, to find other minima."
        restart = partial(comparisons.restart_from_seeds, count)
        menu.addAction(action(f"Restart from {count} Seeds", tip, restart))
    menu.addSeparator()
    for setting, values in SWEEPS.items():
        tip = f"Train at values from {values[0]:g} to {values[-1]:g}, and plot the errors."
        title = f"Sweep the &{setting.replace('_', ' ').title()}"
        menu.addAction(action(title, tip, partial(comparisons.sweep, setting)))
    menu.addSeparator()
    tip = "Try rates from large to small for a few steps each, and suggest one."
    menu.addAction(action("&Find a Learning Rate", tip, comparisons.find_rate))
    return menu
