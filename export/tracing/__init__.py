"""Records numpy-like arithmetic as ops, and writes them as TFLite and as ONNX."""
