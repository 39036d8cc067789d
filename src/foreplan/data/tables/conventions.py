"""What the user says about their tables: which columns hold the IDs, and which codes stand for a missing value."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from foreplan.data.tables import cells
from foreplan.data.tables.identity import ID_HEADER, ID_KEYS, id_column
from foreplan.data.tables.sheets import Sheet, name_key
from foreplan.errors import InputError


@dataclass
class Conventions:
    """`missing` has entries CODE or COLUMN=CODE. `seen` gathers the `name_key`s of the columns of every table."""

    id: Sequence[str] = ()
    missing: Sequence[str] = ()
    seen: set[str] = field(default_factory=set)

    @property
    def id_header(self) -> str:
        return f"a column {' or '.join(self.id)}" if self.id else ID_HEADER

    def header_score(self, keys: set[str]) -> int:
        """Of the rows that name an ID column, the first wide one is the header: question texts may name it too."""
        named = not keys.isdisjoint(map(name_key, self.id))
        return min(len(keys), 3) + 3 * named if named or keys & ID_KEYS else 0

    def names(self, column: str) -> bool:
        """Whether the user has said that this column holds IDs."""
        return name_key(column) in map(name_key, self.id)

    def with_participant(self, sheet: Sheet, names: Iterable[str] = ()) -> Sheet:
        """The sheet with its ID column named `participant`, and `names` spelled exactly."""
        self.seen.update(map(name_key, sheet.cells))
        column = id_column(sheet, self.id)
        displaced = [name for name in sheet.cells if name_key(name) == "participant" and name != column]
        return replace(sheet, cells=sheet.cells.drop(columns=displaced)).spelled(names, {column: "participant"})

    def without_codes(self, sheet: Sheet, columns: Iterable[str]) -> Sheet:
        """The sheet with gaps in place of the codes in these columns."""
        if not self.missing:
            return sheet
        codes = {name: missing_codes(self.missing, name) for name in columns}
        table = sheet.cells.copy(deep=False)
        for name in codes:
            table[name] = cells.blanked(sheet, name, codes[name] - {""})
        return replace(sheet, cells=table, without_codes=frozenset(name for name in codes if "" in codes[name]))

    def require_seen(self) -> None:
        """Refuse a column's name that was mistyped, once every table has been read."""
        columns = {"id": self.id, "missing": [entry.rpartition("=")[0] for entry in self.missing if "=" in entry]}
        for option, names in columns.items():
            if unseen := [name for name in names if name_key(name) not in self.seen]:
                raise InputError(f"--{option} (Python: {option}=) names the column {unseen[0]}, which no table has.")


def missing_codes(entries: Iterable[str], column: str) -> set[str]:
    """The codes that hold for a column. The empty one says that the column has no others."""
    parts = [entry.rpartition("=") for entry in entries]
    codes = {code.strip() for name, _, code in parts if name and name_key(name) == name_key(column)}
    return codes if "" in codes else codes | ({code.strip() for name, _, code in parts if not name} - {""})
