"""The hub that the operator has set. One client lasts as long as the process, and so does its cache."""

from functools import cache

from django.conf import settings

from planner.sizing.hub import Hub


def visitors_hub() -> Hub:
    return _hub(settings.HF_ENDPOINT, settings.HF_TOKEN)


def operators_hub() -> Hub:
    """For the command line, where the token is the user's own."""
    return Hub(settings.HF_ENDPOINT, settings.HF_TOKEN, private=True)


@cache
def _hub(endpoint: str, token: str) -> Hub:
    return Hub(endpoint, token)
