"""`--watch` and the live readers, against scripted servers. The real ones have slow tests of their own."""

import json
import os
import re
import shlex
import time
from pathlib import Path

import pytest
import yaml
from django.core.management import CommandError, load_command_class

from benchmarks.kubernetes_objects import node, pod
from inventory.clusters import watching
from inventory.clusters.machines import ClusterMachine, Survey
from inventory.clusters.watching import Watcher, require_recent
from inventory.common.errors import Refused
from inventory.models import Stock
from tests.inventory.clusters.samples import listing, rest_node

DEPLOY = Path(__file__).resolve().parents[3] / "deploy"
NODES = (200, listing(node(), kind="NodeList"))
FIRST_PODS = (200, listing(pod(1), kind="PodList", **{"continue": "next"}))


def script(receiver, *answers):
    for status, body in answers:
        receiver.answer(status, body=body if isinstance(body, bytes) else json.dumps(body).encode())
    receiver.status = 404


@pytest.fixture
def kubeconfig(receiver, save):
    def kubeconfig(**user):
        return save(
            {
                "current-context": "a",
                "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
                "clusters": [{"name": "a", "cluster": {"server": receiver.url("")}}],
                "users": [{"name": "a", "user": user or {"token": "sample"}}],
            }
        )

    return kubeconfig


def test_a_change_goes_at_once_the_same_when_due_and_a_fault_is_told_once(monkeypatch):
    now, delivered, said = [0], [], []
    monkeypatch.setattr(watching.time, "monotonic", lambda: now[0])

    def survey():
        if free is None:
            raise Refused("It is down.")
        return Survey([ClusterMachine("h1", "h100", free, "")])

    watcher = Watcher(survey=survey, deliver=lambda _: delivered.append(now[0]), say=said.append, interval=1)
    for now[0], free in [(0, 8), (1, 8), (2, 5), (21, 5), (22, 5), (23, None), (60, None), (61, 5)]:  # noqa: B007
        watcher.step()
    assert delivered == [0, 2, 22, 61]
    assert said == ["Not reporting, so the stock will go stale. It is down.", "Reporting again."]


def test_a_watched_file_that_nothing_rewrites_is_not_kept_fresh(save):
    path = save("")
    require_recent([path])
    os.utime(path, (0, time.time() - 700))
    with pytest.raises(Refused, match="over 10 minutes ago"):
        require_recent([path])


def test_a_cluster_is_read_page_by_page_with_the_token_of_a_credential_plugin(
    report_stock, receiver, kubeconfig, monkeypatch
):
    credential = json.dumps({"status": {"token": "from-plugin"}})
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "echo", "args": [credential]}
    monkeypatch.setenv("KUBECONFIG", f"missing{os.pathsep}{kubeconfig(exec=plugin)}")
    script(receiver, NODES, FIRST_PODS, (200, listing(pod(2), kind="PodList")))
    report_stock("kubernetes")
    assert Stock.objects.get().shares[f"kubernetes 127.0.0.1:{receiver.port}"].free == 5
    assert receiver.requests[2].path.endswith("continue=next")
    assert receiver.requests[2].headers["authorization"] == "Bearer from-plugin"


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ([NODES, (403, {"message": "pods is forbidden"})], "403: pods is forbidden"),
        ([NODES, FIRST_PODS, (410, {"message": "The continue token is too old"})], "410: The continue"),
        ([NODES, (200, b'{"items": [')], "cut short or damaged"),
        ([NODES, (200, {})], "other than a list"),
        ([NODES, (200, listing()), (503, b"down")], "503: down"),
    ],
)
def test_a_refused_partial_or_expired_list_reports_nothing(
    report_stock, receiver, kubeconfig, answers, cause
):
    script(receiver, *answers)
    with pytest.raises(CommandError, match=cause):
        report_stock("kubernetes", "--kubeconfig", kubeconfig())
    assert not Stock.objects.exists()


@pytest.mark.parametrize("content", ["", "token: [secret", "clusters: 7", {"clusters": [], "contexts": []}])
def test_a_kubeconfig_that_cannot_be_used_is_named_and_not_quoted(report_stock, save, content):
    with pytest.raises(CommandError, match="Cannot use the kubeconfig") as refusal:
        report_stock("kubernetes", "--kubeconfig", save(content))
    assert "secret" not in str(refusal.value)


def test_slurmrestd_is_asked_for_the_newest_version_that_it_serves(report_stock, receiver):
    script(receiver, (404, b"Unable find requested URL."), (200, {"nodes": [rest_node()]}))
    report_stock("slurm", "--slurmrestd", receiver.url(""))
    assert Stock.objects.get().machines == [5]
    with pytest.raises(CommandError, match="serves no version"):
        report_stock("slurm", "--slurmrestd", receiver.url(""))


def test_without_scontrol_it_says_where_to_run(report_stock, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CommandError, match="login node"):
        report_stock("slurm")


def test_the_manifest_and_the_unit_use_options_that_exist_and_the_role_only_reads():
    documents = {
        each["kind"]: each for each in yaml.safe_load_all((DEPLOY / "report-stock.yaml").read_text())
    }
    assert {verb for rule in documents["ClusterRole"]["rules"] for verb in rule["verbs"]} == {"list", "watch"}
    [container] = documents["Deployment"]["spec"]["template"]["spec"]["containers"]
    unit = shlex.split(re.search(r"ExecStart=(.*)", (DEPLOY / "report-stock.service").read_text())[1])
    parser = load_command_class("inventory", "report_stock").create_parser("gpu-planner", "report_stock")
    for command in (container["command"] + container["args"], unit):
        options = parser.parse_args(command[2:])
        assert options.watch
        assert options.to
