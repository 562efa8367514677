from typing import Any

from django.db import migrations

from bookings.models.hosts import free_slug


def name_booking_links(apps: Any, schema_editor: Any) -> None:
    taken: set[str] = set()
    for host in apps.get_model("bookings", "Host").objects.order_by("pk"):
        host.slug = free_slug(host.name, taken=taken)
        host.save(update_fields=["slug"])
        taken.add(host.slug)


class Migration(migrations.Migration):
    dependencies = [("bookings", "0002_links_questions_and_languages")]
    operations = [migrations.RunPython(name_booking_links, migrations.RunPython.noop)]
