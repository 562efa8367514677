"""Code and deployments that were written against a release still work."""

import inspect
from importlib import import_module

import pytest

from tests.upgrade import surface
from tests.upgrade.releases import RELEASES

SET_UP = "import os, django; os.environ['DJANGO_SETTINGS_MODULE'] = 'config.settings'; django.setup()\n"


def parse(signature):
    return inspect.signature(eval(f"lambda {signature[1:-1]}: None"))


def still_binds(released, today):
    """Whether each call that the released signature took is still taken, and means the same."""
    if not today.startswith("("):
        return False
    old, new = parse(released).parameters.values(), parse(today)
    named = [each for each in old if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    if {each.kind for each in old if each not in named} - {each.kind for each in new.parameters.values()}:
        return False
    in_order = [each.name for each in new.parameters.values() if each.kind <= each.POSITIONAL_OR_KEYWORD]
    for place, each in enumerate(named):
        if each.kind == each.POSITIONAL_OR_KEYWORD and in_order[place : place + 1] not in ([each.name], []):
            return False
    # The fewest arguments and the most, each with as few and as many by position as the release allowed.
    for given in ([each for each in named if each.default is each.empty], named):
        for last_kind in (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD):
            by_position = [None for each in given if each.kind <= last_kind]
            try:
                new.bind(*by_position, **{each.name: None for each in given if each.kind > last_kind})
            except TypeError:
                return False
    return True


@pytest.mark.parametrize(
    ("released", "today", "binds"),
    [
        ("(a, *, b)", "(a, c=..., *, b, d=...)", True),
        ("(a, *, b)", "(a, b=...)", True),
        ("(a, *, b=...)", "(a, **options)", True),
        ("(a, /)", "(b)", True),
        ("(a)", "(b)", False),
        ("(a)", "(*, a)", False),
        ("(a)", "(a, /)", False),
        ("(a)", "(a, *, b)", False),
        ("(a, b)", "(b, a)", False),
        ("(a=...)", "(a)", False),
        ("(a, b=...)", "(a)", False),
        ("(a, **options)", "(a)", False),
        ("()", "", False),
    ],
)
def test_which_changes_to_a_signature_break_a_call(released, today, binds):
    assert still_binds(released, today) is binds


def test_every_name_is_at_its_released_path_and_takes_its_released_calls(release):
    faults = []
    for path, names in release.surface["names"].items():
        module = import_module(path)
        present = [name for name in names if "." not in name and hasattr(module, name)]
        today = dict(entry for name in present for entry in surface.describe(name, getattr(module, name)))
        for name, released in names.items():
            if name not in today:
                faults.append(f"{path}.{name} is gone")
            elif released not in ("", today[name]) and not (
                released.startswith("(") and still_binds(released, today[name])
            ):
                faults.append(f"{path}.{name} was {released}, and is {today[name] or 'not callable'}")
    assert not faults, "\n".join(faults)


def test_the_list_has_every_published_name(shared):
    published = surface.listed_names(shared / "released-names.txt")
    kept = {
        (path, name) for each in RELEASES for path, names in each.surface["names"].items() for name in names
    }
    assert {(path, name) for path, names in published.items() for name in names} - kept == set()


@pytest.mark.slow
def test_a_module_that_needed_no_django_setup_can_be_the_first_import(release):
    modules = release.surface["need_no_django_setup"]
    done = surface.in_new_process(surface.IMPORT_EACH_FIRST, *modules)
    assert done.stdout.split() == modules, done.stderr


@pytest.mark.slow
def test_every_module_can_be_imported_straight_after_django_setup(release):
    modules = ["config.safety.access", *release.surface["names"]]
    done = surface.in_new_process(SET_UP + "\n".join(f"import {module}" for module in modules))
    assert done.returncode == 0, done.stderr


def test_a_setting_can_name_a_released_path_before_anything_is_imported():
    formatters = {"json": {"()": "config.monitoring.logs.JsonLines"}}
    done = surface.in_new_process(
        f"import logging.config; logging.config.dictConfig({ {'version': 1, 'formatters': formatters} })"
    )
    assert done.returncode == 0, done.stderr


def test_released_migrations_are_unedited(release):
    released = release.surface["migrations"]
    assert {path: surface.checksum(surface.root() / path) for path in released} == released


def test_released_tasks_keep_their_names(release):
    assert set(release.surface["tasks"]) - set(surface.task_names()) == set()


def test_released_url_paths_are_still_served(release):
    assert set(release.surface["paths"]) - surface.url_paths() == set()


def test_released_commands_take_their_released_arguments(release):
    today = surface.commands()
    for name, released in release.surface["commands"].items():
        assert set(released["flags"]) - set(today[name]["flags"]) == set(), name
        assert set(today[name]["required"]) - set(released["required"]) == set(), name
        assert len(today[name]["words"]) >= len(released["words"]), name
        assert sum(today[name]["words"]) <= sum(released["words"]), name


def test_released_environment_variables_are_still_read(release):
    assert set(release.surface["variables"]) - surface.variables_read() == set()
