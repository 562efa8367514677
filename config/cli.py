"""The `gpu-planner` command."""

import fcntl
import os
import signal
import sys
from importlib.metadata import version

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command, execute_from_command_line, get_commands
from django.db import DatabaseError, OperationalError, ProgrammingError, connection
from django.db.migrations.executor import MigrationExecutor

# These look at the schema as it is, or need no database.
LEAVE_THE_SCHEMA = {"check", "makemessages", "makemigrations", "migrate", "showmigrations", "sqlmigrate"}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    command = sys.argv[1] if len(sys.argv) > 1 else "help"
    if command in ("--version", "version"):
        print(version("gpu-planner"))
        return
    try:
        _prepare(command)
        execute_from_command_line()
        sys.stdout.flush()
    except ImproperlyConfigured as fault:
        sys.exit(f"gpu-planner cannot start: {fault}")
    except OperationalError as fault:
        sys.exit(f"The database did not answer: {fault}")
    except ProgrammingError:
        if _is_behind():
            sys.exit("The database is not set up for this version. Run: gpu-planner migrate")
        raise
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _prepare(command: str) -> None:
    try:
        django.setup()
        if settings.EMBEDDED_DATABASE and command in get_commands().keys() - LEAVE_THE_SCHEMA:
            migrate_if_behind()
    except OSError as fault:
        raise ImproperlyConfigured(
            f"PLANNER_DATA_DIR must be a folder that it can write to. {fault}"
        ) from None
    except DatabaseError as fault:
        raise ImproperlyConfigured(f"{connection.settings_dict['NAME']} cannot be used: {fault}.") from None


def migrate_if_behind() -> None:
    """Commands that start together in an empty data folder take turns."""
    settings.PLANNER_DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (settings.PLANNER_DATA_DIR / "migrate.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if _is_behind():
            call_command("migrate", interactive=False, verbosity=0)


def _is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))
