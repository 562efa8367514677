from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

ACTIONS = {"Assigned to ": "request.assigned", "The request was amended.": "request.amended"}


def name_actions(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Give an action to the old lines that code looks for. They have no data, so they show as written."""
    lines = apps.get_model("inventory", "HistoryLine").objects.using(schema_editor.connection.alias)
    on_requests = lines.filter(content_type__app_label="planner", content_type__model="request", action="")
    for opening, action in ACTIONS.items():
        on_requests.filter(text__startswith=opening).update(action=action)


class Migration(migrations.Migration):
    dependencies = [("planner", "0002_lines_renewals_and_questions")]
    operations = [migrations.RunPython(name_actions, migrations.RunPython.noop)]
