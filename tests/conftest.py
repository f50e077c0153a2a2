import getpass
import os
import signal
import tempfile

from hypothesis import HealthCheck, settings

# A background job starts with SIGINT ignored, and so would every process that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
os.environ.setdefault("UDFKIT_COMPILE", "eager")  # Or most would test only the interpreter.
os.environ.setdefault(
    "UDFKIT_CACHE_DIR", os.path.join(tempfile.gettempdir(), f"udfkit-tests-{getpass.getuser()}")
)
