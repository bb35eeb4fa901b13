"""The series that a trained forecast goes on from, when it is given a newer table."""

from dataclasses import replace

from talweg.data.table import Table
from talweg.errors import DataError
from talweg.series.encoding import SeriesEncoding
from talweg.series.fitting import is_additive, rows_a_period
from talweg.series.histories import Histories
from talweg.series.records import Records
from talweg.wording import listed, quoted


def histories_for(code: SeriesEncoding, new: Table, old: Table | None) -> Histories:
    """The series of a new table. The training table supplies whatever lies before its dates."""
    gathering, calendar = code.gathering, code.calendar
    if absent := [x for x in (*gathering.time, *gathering.series) if not new.has_column(x)]:
        raise DataError(f"{new.title} lacks {listed(absent)}. It has {listed(new.names, 20)}.")
    records, notes = Records.of(new, gathering, code.channels), []
    if records.has_target.any():
        _refuse_finer_rows(code, records, new.title)
        if calendar.periods_of(records.days[records.has_target]).max() < code.cutoffs[0]:
            notes.append(
                "The network has learned from periods after the end of this table, so this "
                "forecast will match them better than a real forecast would."
            )
    elif not (old and code.known):
        raise DataError(f"{new.title} has no values of {quoted(gathering.target)} to go on from.")
    if old:
        records = Records.of(old, gathering, code.channels).followed_by(records)
    histories = Histories.of(records, gathering, code.horizon)
    length, least = int(histories.lengths.max()), min(code.layout.steps, code.season + 1)
    if length < least:
        lack = "" if old else " The training table, which has the earlier ones, is not at hand."
        raise DataError(
            f"This forecast needs a history of at least {calendar.spelled(least)}. {new.title} "
            f"has {length}.{lack}"
        )
    return replace(histories, notes=(*histories.notes, *notes))


def _refuse_finer_rows(code: SeriesEncoding, records: Records, title: str) -> None:
    """Daily sales, averaged as if each were a month's, would look like a collapse."""
    gathering, period = code.gathering, code.calendar.name
    is_of_totals = gathering.has_one_row_each and is_additive(gathering.target)
    if is_of_totals and rows_a_period(records, code.calendar).mean() > 1.5:
        raise DataError(
            f"{title} has several rows for each {period}, where the training table had one. Add "
            f"them up to one row for each {period}, or train again on a table of such rows."
        )
