from dataclasses import asdict

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from inventory.catalogue import CATALOGUE
from inventory.versions import new_mark


def add_catalogue(apps: Apps, schema_editor: BaseDatabaseSchemaEditor | None = None) -> None:
    gpu_type = apps.get_model("inventory", "GpuType")
    # The catalogue may gain fields that the table does not have yet at this step.
    columns = {field.name for field in gpu_type._meta.fields}
    for spec in CATALOGUE:
        values = {name: value for name, value in asdict(spec).items() if name in columns}
        gpu_type.objects.get_or_create(name=spec.name, defaults=values)
    apps.get_model("inventory", "CapacityVersion").objects.update_or_create(
        pk=1, defaults={"value": new_mark()}
    )


class Migration(migrations.Migration):
    dependencies = [("inventory", "0001_initial")]
    operations = [migrations.RunPython(add_catalogue, migrations.RunPython.noop)]
