import os

collect_ignore = ["test_under_wine.py", "test_macos.py"] if os.name == "nt" else ["test_windows.py"]
