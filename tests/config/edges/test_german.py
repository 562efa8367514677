"""In Chromium: a German visitor meets no English, and axe finds nothing."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from bookings.models import Call
from planner.models.quotes import Quote
from planner.models.requests import Request
from tests.bookings.factories import HostFactory
from tests.config.edges.records import Records
from tests.config.edges.test_accessibility import Audit, every_page, the_empty_install
from tests.config.test_journeys import wait_for_own_zone
from tests.inventory.factories import BlockFactory
from tests.planner.desk.offers import offer
from tests.support.browser import press
from tests.support.languages import english_in, pdf_text

pytestmark = [pytest.mark.slow, pytest.mark.browser, pytest.mark.django_db(transaction=True)]

# All that a page shows or says, hidden or not, but for code and the names of time zones.
WORDS = """() => {
    const page = document.documentElement.cloneNode(true);
    page.querySelectorAll("script, style, pre, code, [name=zone], datalist").forEach(part => part.remove());
    const words = [], walker = document.createTreeWalker(page, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) words.push(walker.currentNode.data);
    for (const name of ["aria-label", "title", "alt", "placeholder", "abbr", "data-when", "data-label"])
        page.querySelectorAll(`[${name}]`).forEach(part => words.push(part.getAttribute(name)));
    return words.join(" ");
}"""
SIZINGS = [
    "model=DeepSeek+V3&requests=200&target_tokens_per_second=20000&min_user_tokens_per_second=20&eu_only=on",
    "model=Llama+3.1+8B&precision=int4&kv_precision=fp8&utilization=0,85&versus_gpu=L40S",
    "model=Llama+3.1+70B&job=qlora&lora_targets=qv&tokens=2+Mrd.&deadline_days=3&busy=buy&fabric=open",
    "model=405+Mrd.&job=pretrain&gpu=H100&count=8",
    "model=70B&requests=50&input_tokens=2k",
    "model=Llama+3.1+405B&job=pretrain&tokens=15T&gpu=B200&count=4.096&train_precision=fp8",
    "model=0&context=0",
]


class GermanAudit(Audit):
    def look(self, shows):
        super().look(shows)
        self.page.set_viewport_size({"width": 1280, "height": 800})
        self.read(shows)

    def read(self, state):
        expect(self.page.locator("html")).to_have_attribute("lang", "de")
        if english := english_in(self.page.evaluate(WORDS), names="deutschland"):
            self.faults.append(f"{urlsplit(self.page.url).path} [{state}] has {english}")


@pytest.fixture
def audit(open_page):
    audit = GermanAudit(open_page(locale="de-DE", timezone_id="Europe/Berlin"))
    yield audit
    assert not audit.faults, "\n".join(audit.faults)


def test_a_german_visitor_goes_from_sizing_to_a_signed_order_form(audit, smtp, drain):
    page, block = audit.page, BlockFactory(count=2048, price_per_gpu_hour="2.10")
    HostFactory()
    audit.open("/size/?job=finetune&gpu=H100")
    page.fill("input[name=model]", "70 Mrd.")
    page.fill("input[name=count]", "1.024")
    expect(page.locator("main")).to_contain_text("Auf 1.024 × H100 läuft ein Modell mit 70 Mrd. Parametern")
    audit.look("text=1.120 GB")
    press(page.get_by_role("link", name="Reservierung planen"))
    audit.look("[data-verdict=fits]")
    expect(page.locator("main")).to_contain_text("2,10 €")
    press(page.get_by_role("link", name="Wählen").first)
    page.wait_for_url("**/request/**")
    audit.submit(shows=".error-summary")
    page.fill("[name=name]", "Sample Visitor")
    page.fill("[name=email]", "visitor@example.com")
    press(page.get_by_role("button", name="Anfrage senden"))
    audit.look("#call-form")
    wait_for_own_zone(page)
    page.locator("[name=start]").last.check()
    press(page.get_by_role("button", name="Gespräch buchen"))
    audit.look("h1:text('Ihr Gespräch ist gebucht')")

    request = Request.objects.get(count=1024)
    audit.open(offer(request, block).private_path)
    for name, answer in {"signer_name": "Sample Visitor", "legal_entity": "Sample GmbH"}.items():
        page.fill(f"[name={name}]", answer)
    page.fill("[name=signer_role]", "Vertrieb")
    press(page.get_by_role("button", name="Annehmen und GPUs reservieren"))
    audit.look("text=Ihre GPUs sind reserviert.")
    with page.expect_download() as download:
        press(page.get_by_role("link", name="Bestellformular herunterladen"))
    drain()

    assert (Quote.objects.get().status, Call.objects.get().language) == ("accepted", "de")
    signed = pdf_text(download.value.path().read_bytes())
    assert "Annahme elektronisch erfasst" in signed
    assert english_in(signed, names="deutschland") == []
    emails = [each for each in smtp.messages if each["To"] == "visitor@example.com"]
    assert len(emails) >= 3
    for email in emails:
        assert english_in(f"{email['Subject']} {email.get_body(['plain']).get_content()}") == []


def test_every_public_page_is_german_accessible_and_fits_a_narrow_phone(audit, outside):
    the_empty_install(audit)
    records = Records(outside.url())
    every_page(audit, records)
    for query in SIZINGS:
        audit.page.goto(f"/size/?{query}")
        audit.read(query)
    for changes in ("count=256", "count=50000&region=eu&backup_gpu=H200", "count=x&term=until"):
        audit.page.goto(f"/?{records.need}&{changes}")
        audit.read(changes)
    audit.open("/nothing/", status=404)


@pytest.mark.parametrize("java_script_enabled", [True, False])
def test_the_switch_keeps_the_answers(open_page, java_script_enabled):
    BlockFactory()
    page = open_page(java_script_enabled=java_script_enabled, locale="en-US")
    page.goto("/")
    page.fill("#id_count", "1,024")
    page.press("#id_count", "Enter")
    page.wait_for_url("**count=1*024*")
    page.get_by_role("link", name="Deutsch").click()
    expect(page.locator("h1")).to_have_text("GPU-Cluster reservieren")
    assert page.locator("#id_count").input_value().replace(",", "") == "1024"
    page.context.clear_cookies()
    page.get_by_role("link", name="Datenschutz").click()
    expect(page.locator("h1")).to_have_text("Datenschutz")


@pytest.mark.parametrize("path", ["/", "/?region=eu&show_region=eu"])
def test_the_planners_menus_show_their_whole_choice_on_a_phone(open_page, path):
    BlockFactory()
    page = open_page(locale="de-DE", viewport={"width": 375, "height": 740})
    page.goto(path)
    cut_off = """menus => menus.filter(menu => {
        const style = getComputedStyle(menu), pen = document.createElement("canvas").getContext("2d");
        pen.font = `${style.fontSize} ${style.fontFamily}`;
        const room = menu.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight);
        return pen.measureText(menu.selectedOptions[0].text).width > room;
    }).map(menu => menu.name)"""
    assert page.locator("select:visible").evaluate_all(cut_off) == []
