import time

TIMEOUT_S = 120  # only so that a hang ends


def wait_until(condition):
    """Return the condition's first true value."""
    deadline_s = time.monotonic() + TIMEOUT_S
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "gave up waiting"
        time.sleep(0.02)
    return value
