from planner.models import notes, quotes, requests

__all__ = ["notes", "quotes", "requests"]
