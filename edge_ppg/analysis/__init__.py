"""What whole recordings add up to: `analyse`, tables of folders and the report."""
