from planner.admin import quotes, requests

__all__ = ["quotes", "requests"]
