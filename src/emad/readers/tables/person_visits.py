from emad.readers.tables.table_visits import PersonsRows as PersonsRows  # moved
from emad.readers.tables.table_visits import read_visit as read_visit  # moved
from emad.readers.tables.table_visits import read_visits as read_visits  # moved
