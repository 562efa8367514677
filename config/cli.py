"""The `gpu-planner` command."""

import fcntl
import os
import sys

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command, execute_from_command_line, get_commands
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

# These look at the schema as it is, or need no database.
LEAVE_THE_SCHEMA = {"check", "makemessages", "makemigrations", "migrate", "showmigrations", "sqlmigrate"}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    command = sys.argv[1] if len(sys.argv) > 1 else "help"
    try:
        django.setup()
        if settings.EMBEDDED_DATABASE and command in get_commands().keys() - LEAVE_THE_SCHEMA:
            migrate_if_behind()
        execute_from_command_line()
    except ImproperlyConfigured as fault:
        sys.exit(f"gpu-planner cannot start: {fault}")
    except OperationalError as fault:
        sys.exit(f"The database did not answer: {fault}")


def migrate_if_behind() -> None:
    """Commands that start together in an empty data folder take turns."""
    settings.PLANNER_DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (settings.PLANNER_DATA_DIR / "migrate.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0)
