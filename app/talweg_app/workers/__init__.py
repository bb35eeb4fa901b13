"""The only code in the app that knows about threads."""

from talweg_app.workers.courtesy import courtesy
from talweg_app.workers.lane import GivenUp, Lane
from talweg_app.workers.stint import Stint

__all__ = ["GivenUp", "Lane", "Stint", "courtesy"]
