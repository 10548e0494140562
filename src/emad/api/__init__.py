"""The library's `report`, `batch`, `check`, `demo` and `fit_norms`, which the commands call."""
