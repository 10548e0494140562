from emad.outputs.page import letter_page as letter_page  # moved
from emad.outputs.page import write_letter_page as write_letter_page  # moved
