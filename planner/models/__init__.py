from planner.models import quotes, requests

__all__ = ["quotes", "requests"]
