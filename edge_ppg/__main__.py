"""`python -m edge_ppg` is `edge-ppg`."""

from edge_ppg.cli import main

if __name__ == "__main__":
    main(prog_name="edge-ppg")
