from emad.readers.tables.table_visits import Row as Row  # moved
from emad.readers.tables.table_visits import read_rows as read_rows  # moved
