from emad.outputs.outcome import Row as Row  # moved
from emad.outputs.outcome import columns_of as columns_of  # moved
from emad.outputs.outcome import csv_bytes as csv_bytes  # moved
from emad.outputs.outcome import csv_line as csv_line  # moved
from emad.outputs.outcome import row_of as row_of  # moved
from emad.outputs.outcome import summary_bytes as summary_bytes  # moved
