"""The one path from a spec to a saved record: plan, skip what is finished, run, save, notify."""
