"""WCAG 2.2 AA by axe, on the sales desk: wide and light, then on a phone and dark."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.config.edges.records import Records
from tests.config.edges.test_accessibility import AUDIT, BY_LOOK
from tests.inventory.factories import StaffFactory
from tests.support.browser import log_in

pytestmark = [pytest.mark.slow, pytest.mark.browser, pytest.mark.django_db(transaction=True)]

WCAG = {"type": "tag", "values": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]}
LOOKS = [("light", 1280, WCAG), ("dark", 360, BY_LOOK)]
ONE_OF_EACH_KIND = re.compile(r"(admin|request|timeline|upload|demand|offer|(request|host)/\d+/change)/$")
THEME = "scheme => document.documentElement.className = scheme"


def test_the_desk_is_accessible_and_fits_a_phone(page, outside, thorough):
    records = Records(outside.url())
    page.add_init_script(Axe().axe_script)
    log_in(page, StaffFactory(is_superuser=True))
    faults = []
    for address in records.desk_addresses():
        if (thorough or ONE_OF_EACH_KIND.search(address)) and "<html" in page.goto(address).text():
            for scheme, width, rules in LOOKS:
                page.set_viewport_size({"width": width, "height": 800})
                page.evaluate(THEME, scheme)
                faults += [f"{address} {scheme}: {fault}" for fault in page.evaluate(AUDIT, rules)]
    assert not faults, "\n".join(faults)
