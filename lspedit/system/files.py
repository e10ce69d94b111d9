"""The file operations that differ between platforms, under one name."""

import sys

if sys.platform == "linux":
    from lspedit.system import linux as _platform
else:
    from lspedit.system import portable as _platform

system = _platform
