"""Give each quote that was sent before quotes had lines its one line."""

from typing import Any

from django.db import migrations

COPIED = [
    "hold_id",
    "gpu_name",
    "gpu_memory_gb",
    "per_machine",
    "count",
    "fabric",
    "region_name",
    "country",
    "start",
    "months",
    "weeks",
    "price_per_gpu_hour",
    "currency",
]


def add_lines(apps: Any, schema_editor: Any) -> None:
    quotes, line = apps.get_model("planner", "Quote").objects, apps.get_model("planner", "QuoteLine")
    rows = quotes.filter(lines=None).order_by("pk").values_list("pk", "hold__block__reference", *COPIED)
    lines = [
        line(quote_id=pk, block_reference=block, **dict(zip(COPIED, figures, strict=True)))
        for pk, block, *figures in rows
    ]
    line.objects.bulk_create(lines, batch_size=500)


class Migration(migrations.Migration):
    dependencies = [("planner", "0003_history_actions")]
    operations = [migrations.RunPython(add_lines, migrations.RunPython.noop)]
