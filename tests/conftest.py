import signal

from hypothesis import settings

# A kernel's first call compiles it, so no example has a deadline.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, and the job's children would inherit that.
# With Python's usual handler in place, the tests of Ctrl-C mean the same wherever they run.
signal.signal(signal.SIGINT, signal.default_int_handler)
