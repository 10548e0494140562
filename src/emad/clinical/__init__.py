"""Cut-offs and diagnostic criteria. `rating` turns values into evidence, and `assessment` applies the rules to it."""
