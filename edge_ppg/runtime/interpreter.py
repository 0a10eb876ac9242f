"""LiteRT, or its predecessor, which is all that 32-bit Raspberry Pi OS has."""

from edge_ppg.runtime.quiet import quiet_stderr

try:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate
except ModuleNotFoundError:
    from tflite_runtime.interpreter import Interpreter, OpResolverType, load_delegate

__all__ = ["Interpreter", "load_delegate", "open_interpreter"]


def open_interpreter(flatbuffer: bytes, *, uses_xnnpack: bool = True) -> Interpreter:
    """On one thread, and ready to run."""
    kernels = OpResolverType.AUTO if uses_xnnpack else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    with quiet_stderr():
        interpreter = Interpreter(
            model_content=flatbuffer, num_threads=1, experimental_op_resolver_type=kernels
        )
        interpreter.allocate_tensors()
    return interpreter
