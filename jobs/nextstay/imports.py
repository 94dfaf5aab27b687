"""A lock for importing a slow library in the middle of a night.

Steps run in threads, and the modules of a large library import each other. If two threads enter such a circle at
different modules, Python fails one of them with "deadlock detected".
"""

import threading

IMPORT_LOCK = threading.RLock()
