"""The report's numbers: what may be compared, and who beats whom."""
