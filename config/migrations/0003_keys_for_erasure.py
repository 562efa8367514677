import json

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import Q

# How the lines begin that the first release wrote about a hold or a reservation, and that name nobody.
FIGURES_ONLY = (
    r"^(Held [0-9]|Set the hold to end on |Confirmed the hold as a reservation\.$|Changed [0-9]|Moved from "
    r"|Released the GPUs\.$|The hold expired\.$|Changed the customer's name\.$)"
)


def fill_references(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    responses = apps.get_model("config", "KeptAnswer").objects.using(schema_editor.connection.alias)
    for key, body in responses.filter(status__range=(200, 299)).values_list("key", "body"):
        record = json.loads(body)
        responses.filter(key=key).update(reference=record.get("reference") or record["id"])


def mark_free_text(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Give an action to the old lines that may name a customer, so that erasure finds them."""
    lines = apps.get_model("inventory", "HistoryLine").objects.using(schema_editor.connection.alias)
    old = lines.filter(content_type__app_label="inventory", content_type__model="allocation", action="")
    other_columns = Q(text__startswith="Changed by import: ") & ~Q(text__contains="customer ")
    old.exclude(text__regex=FIGURES_ONLY).exclude(other_columns).update(action="text")


class Migration(migrations.Migration):
    dependencies = [("config", "0002_brand_and_sign_on"), ("inventory", "0003_rates_sources_and_customers")]
    operations = [
        migrations.RunPython(fill_references, migrations.RunPython.noop),
        migrations.RunPython(mark_free_text, migrations.RunPython.noop),
    ]
