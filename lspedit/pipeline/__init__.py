"""The one road that every edit takes: `check`, then a preview or the commit, then `record` and a report."""
