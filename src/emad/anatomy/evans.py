from emad.anatomy.measure import evans_index as evans_index  # moved
