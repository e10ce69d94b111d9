"""The parts of the MCP SDK that lspedit uses.

Importing any of it would load its HTTP client and server too, for a third of a second and 20 MB. So the SDK's own
imports are made lazy while it loads.
"""

import sys

sys.set_lazy_imports_filter(lambda importer, *_: importer == "mcp_types.methods" or importer.partition(".")[0] == "mcp")
sys.set_lazy_imports("all")
try:
    import mcp_types as types
    from mcp import MCPError
    from mcp.server.context import ServerRequestContext
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server
finally:
    sys.set_lazy_imports("normal")
    sys.set_lazy_imports_filter(None)

__all__ = ["MCPError", "Server", "ServerRequestContext", "stdio_server", "types"]
