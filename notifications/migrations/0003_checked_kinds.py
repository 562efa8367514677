from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

CHECKED_KINDS = [
    "alert.available",
    "call.invitation",
    "call.reminder",
    "event",
    "privacy.link",
    "quote.expiring",
    "quote.sent",
]


def mark_checked_kinds(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Finished messages are marked too, because they can be resent."""
    messages = apps.get_model("notifications", "Message").objects.using(schema_editor.connection.alias)
    messages.filter(kind__in=CHECKED_KINDS).update(needs_check=True)


class Migration(migrations.Migration):
    dependencies = [("notifications", "0002_priorities_and_alert_limits")]
    operations = [migrations.RunPython(mark_checked_kinds, migrations.RunPython.noop)]
