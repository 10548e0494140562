"""The columns of a batch's tables, and cells that are safe to open in a spreadsheet."""

SCAN_COLUMNS = ("scan", "series")  # of the table that a batch reads
SUMMARY_COLUMNS = (  # of summary.csv, ahead of a column for each evidence id
    *("id", "status", "message", "stage", "p_cn", "p_mci", "p_dementia", "A", "T", "N", "confidence"),
    *("scan_quality", "date", "folder", "mask_edited", "summary", "allowed", "flags", "unread"),
    *("atrophy_pattern", "atrophy_side"),
)


def escape_formula(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
