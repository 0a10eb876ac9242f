"""The recipe of the beat network, and of the judge that weighs its beats against the spectrum."""
