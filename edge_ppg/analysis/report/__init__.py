"""A recording as one page of HTML that needs no script, font or network."""
