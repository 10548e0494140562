"""Lawton's IADL has eight items or five, and only a header or a cell can say which."""

import re

from emad.readers.quantities import parse_quantity
from emad.readers.sheets import Cell, tidy

OUT_OF_FIVE = re.compile(r"[ _(\[]*(/|(out )?of|max|0 ?([-–_ ]|to)) ?5[)\]]?$", re.IGNORECASE)


def is_out_of_five(cell: Cell) -> bool:
    return bool(OUT_OF_FIVE.search(tidy(str(cell))))


def doubt_among_fives(cell: Cell) -> str:
    """Why a cell cannot be read in a column that has scores such as "4/5"."""
    quantity = parse_quantity(cell)
    if quantity is None or quantity.unit or not 0 <= float(quantity.number) <= 5:
        return ""
    return "may be out of 5 or of 8, since its column has scores out of 5. Write it with its scale, as in 4/8"
