"""The signal processing, written once. `wiring` gives its order, and `arrays` the rules that it keeps."""
