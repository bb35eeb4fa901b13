import pytest

from talweg.data import ReadOptions, TableFile, load


@pytest.fixture(scope="session")
def read():
    def read(content, **options):
        content = content.encode() if isinstance(content, str) else content
        return load(TableFile(path="table.csv", options=ReadOptions(**options)), content=content)

    return read


@pytest.fixture(scope="session")
def cells():
    """A table's cells by column name, with None where missing."""

    def of_column(column):
        if column.kind == "number":
            return [None if value != value else value for value in column.values.tolist()]
        return [column.labels[code] if code >= 0 else None for code in column.values]

    return lambda table: {column.name: of_column(column) for column in table.columns}
