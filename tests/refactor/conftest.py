from proxy.conftest import stage

__all__ = ["stage"]
