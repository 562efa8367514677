from django.db import models
from django.utils import timezone

from planner.models.requests import Request


class Note(models.Model):
    """What staff write down about a request. Only a copy of their data shows it to the customer."""

    request = models.ForeignKey(Request, models.CASCADE, related_name="staff_notes")
    author = models.CharField(max_length=200)
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-created_at", "-pk"]

    def __str__(self) -> str:
        return self.text
