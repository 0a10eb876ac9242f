"""What a whole recording adds up to. The report, the table of a folder and `analyse` share it."""
