from emad.language.write.draft import SECTIONS as SECTIONS  # moved
from emad.language.write.draft import Line as Line  # moved
from emad.language.write.draft import parsed as parsed  # moved
from emad.language.write.draft import rendered as rendered  # moved
from emad.language.write.phrases import filled as filled  # moved
