"""What one record may hold. Real archives stay far below each; a record past one is set aside."""

LONGEST_LINE = 32 << 20
DEEPEST_NESTING = 200
LONGEST_TEXT = 1_000_000

TOO_LONG = f"longer than the limit of {LONGEST_LINE >> 20} MB"
TOO_DEEP = f"nested deeper than the limit of {DEEPEST_NESTING} levels"
TOO_MUCH_TEXT = f"a text longer than the limit of {LONGEST_TEXT:,} characters"
