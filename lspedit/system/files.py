"""The file operations that differ between platforms, under one name. `posix` says what each of them does."""

import sys

if sys.platform == "win32":
    from lspedit.system import windows as _platform
else:
    from lspedit.system import posix as _platform

system = _platform
