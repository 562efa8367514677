import json
from dataclasses import replace
from datetime import date
from decimal import Decimal
from io import BytesIO

import pytest
from django.conf import settings
from pypdf import PdfReader

from bookings.models import Call
from config.privacy.erasure import erase_records
from config.site.checklist import setup_steps
from inventory.common.terms import Term
from planner.models.requests import Request
from planner.models.wording import QuoteWording
from planner.order_form.content import order_form_data
from planner.order_form.documents import order_form_pdf
from planner.order_form.wording import Party, buyer_of
from planner.pdf import render
from planner.sales import quotes
from planner.sales.drafts import ExtraOffer, LineOffer
from tests.inventory.factories import BlockFactory
from tests.planner.desk.offers import ACCEPTANCE, euros, fresh, offer

pytestmark = pytest.mark.slow

SIGNATURE = quotes.Signature(
    "Łucja Žemaitė-Øster", "Διευθύντρια", "Приклад Ґрунт ТОВ", "Șoseaua 1\nĦamrun", "PL123", "PO-77"
)
YEAR = Term(date(2027, 3, 1), date(2028, 3, 1))


@pytest.fixture(autouse=True)
def before_the_term(time_machine):
    time_machine.move_to("2027-01-11 09:00Z", tick=False)


@pytest.fixture
def block(db):
    return BlockFactory(reference="FRA-1", count=512, price_per_gpu_hour="2.10")


@pytest.fixture
def ramp(gpu_request, block):
    QuoteWording(
        pk=1, seller_name="Sample Cloud GmbH", seller_address="Weg 1\nKöln", seller_vat_id="DE9"
    ).save()
    block.gpu.vcpus, block.gpu.instance_name = 208, "gpu-8x"
    block.gpu.save()
    return quotes.offer_lines(
        request=gpu_request,
        lines=[
            LineOffer(block, 64, YEAR, euros("2.10")),
            LineOffer(block, 192, replace(YEAR, start=date(2027, 6, 1))),
        ],
        extras=[
            ExtraOffer("Storage, 1 PB", Decimal(4000), "month"),
            ExtraOffer("Set-up", Decimal(10000), "once"),
        ],
        prepay_percent=Decimal(30),
        prepay_discount_percent=Decimal(5),
        actor="sales",
    )


RAMP_FIGURES = ["€1,180,569.60", "€2,651,443.20", "€48,000.00", "€3,890,012.80", "€194,500.64"]
RAMP_FIGURES += ["€3,695,512.16", "€1,108,653.65", "192 × H100", "Storage, 1 PB"]


def pages_of(pdf):
    return [" ".join(page.extract_text().split()) for page in PdfReader(BytesIO(pdf)).pages]


def text_of(pdf):
    return " ".join(pages_of(pdf))


def missing(text, expected):
    """Spaces are left out of account, as reading a PDF only guesses at them."""
    return [each for each in expected if "".join(str(each).split()) not in "".join(text.split())]


def accept(quote, signature=SIGNATURE):
    return quotes.accept(request=quote.request, version=quote.version, signature=signature, actor="customer")


def attachments(smtp, address):
    return [
        (email["Subject"], file.get_filename(), text_of(file.get_content()))
        for email in smtp.messages
        for file in email.iter_attachments()
        if email["To"] == address
    ]


def test_the_pdf_the_page_and_the_email_show_the_same_deal(client, ramp, smtp, drain):
    drain()
    [(_, filename, pdf)] = attachments(smtp, ramp.request.email)
    page = client.get(ramp.private_path).text
    in_full = [*RAMP_FIGURES, "gpu-8x, 208 vCPUs", *(payment.amount for payment in ramp.schedule)]

    assert filename == f"order-form-{ramp.request.reference}-v1.pdf"
    assert missing(smtp.messages[0].get_body(["plain"]).get_content(), RAMP_FIGURES) == []
    assert missing(page, in_full) == []
    assert missing(pdf, [*in_full, "Sample Cloud GmbH Weg 1 Köln VAT ID: DE9", "18 January 2027"]) == []
    assert ramp.request.private_token not in pdf


def test_acceptance_adds_the_signer_in_any_european_script_and_changes_no_figure(ramp, block, smtp, drain):
    before = order_form_data(ramp)
    block.gpu.vcpus = 1
    block.gpu.save()
    QuoteWording(pk=1, seller_name="Another name", sla="Another SLA").save()
    after = order_form_data(accept(ramp))
    drain()

    assert {key for key in before if before[key] != after[key]} == {"notice", "parties", "signatures"}
    assert before["parties"][0] == after["parties"][0]
    for address in (ramp.request.email, settings.PLANNER_SALES_EMAIL):
        [(_, _, pdf)] = attachments(smtp, address)
        assert missing(pdf, [*vars(SIGNATURE).values(), "Accepted on 11 January 2027, 09:00 UTC"]) == []


def test_the_font_has_european_letters_of_its_own(ramp):
    pages = PdfReader(BytesIO(order_form_pdf(accept(ramp)))).pages
    fonts = {
        font.get_object()["/BaseFont"] for page in pages for font in page["/Resources"]["/Font"].values()
    }
    assert fonts
    assert all("Inter" in font for font in fonts)


def test_the_details_of_two_entities_are_never_mixed(ramp):
    ramp.buyer_name, ramp.buyer_address, ramp.buyer_vat_id = "Parent AG", "Weg 2", "DE1"
    ramp.legal_entity = "Parent AG"
    assert buyer_of(ramp) == Party("Parent AG", "Weg 2", "DE1")
    ramp.legal_entity = "Subsidiary Oy"
    assert buyer_of(ramp) == Party("Subsidiary Oy", "", "")


def test_erasure_leaves_the_figures_and_nobody(ramp, smtp, drain):
    request = accept(ramp).request
    erase_records(requests=Request.objects.all(), calls=Call.objects.none(), actor="staff")
    drain()
    data = json.dumps(order_form_data(fresh(ramp)), ensure_ascii=False)

    personal = [request.name, request.email, request.company, "Ħamrun", *vars(SIGNATURE).values()]
    assert [each for each in personal if each in data] == []
    assert "€3,695,512.16" in data
    assert [file for email in smtp.messages for file in email.iter_attachments()] == []


def test_typed_text_is_never_markup_and_long_text_is_never_cut(gpu_request, block):
    typed = '#panic("x") *bold* $x^2$ <a> @b ] \\ // c -> --- {page}'
    long_text = " ".join(f"word{number}" for number in range(600))
    quote = offer(
        gpu_request, block, remarks=typed, wording={"sla": "A line.\n" * 200 + long_text, "egress": "W" * 300}
    )
    assert missing(text_of(order_form_pdf(quote)), [typed, "word0", "word599", "Signatures"]) == []


def test_fifty_lines_repeat_their_headings_on_numbered_pages(gpu_request, block):
    quote = quotes.offer_lines(request=gpu_request, lines=[LineOffer(block, 8, YEAR)] * 50, actor="sales")
    pages = pages_of(order_form_pdf(quote))

    assert sum(page.count("€147,571.20") for page in pages) == 50
    for number, page in enumerate(pages, start=1):
        headings = ["Per GPU-hour"] if "€147,571.20" in page else []
        assert missing(page, [f"Page {number} of {len(pages)}", quote, *headings]) == []


def test_the_page_and_the_api_give_the_latest_version_with_no_legal_details(client, gpu_request, block):
    gpu_request.company = ""
    gpu_request.save()
    api, page = (f"{root}/requests/{gpu_request.private_token}/quote.pdf" for root in ("/api/v1", ""))
    assert (client.get(api).status_code, client.get(page).url) == (404, gpu_request.private_path)
    first = offer(gpu_request, block)
    revised = offer(gpu_request, block, price=euros("3.33"))

    assert page in client.get(revised.private_path).text
    for response in map(client.get, (api, page)):
        assert (response["Content-Type"], response["Cache-Control"]) == (
            "application/pdf",
            "no-store, private",
        )
        assert missing(text_of(response.content), [revised.total, "Legal name"]) == []
    assert "replaced by a later version" in order_form_data(fresh(first))["notice"]
    gpu_request.revoke_links()
    assert (client.get(api).status_code, client.get(page).status_code) == (404, 404)


def test_a_failed_render_is_a_503_and_the_email_still_leaves(client, ramp, smtp, drain, monkeypatch):
    monkeypatch.setattr(render, "TIMEOUT_SECONDS", 0)
    client.raise_request_exception = False
    for root in ("/api/v1", ""):
        response = client.get(f"{root}/requests/{ramp.request.private_token}/quote.pdf")
        assert (response.status_code, "The PDF could not be made" in response.text) == (503, True)
    drain()
    [email] = smtp.messages
    assert ramp.private_path in email.get_body(["plain"]).get_content()


def test_an_ended_quote_is_not_attached(ramp, smtp, drain):
    quotes.decline(request=ramp.request, version=1, actor="customer")
    drain()
    assert [list(email.iter_attachments()) for email in smtp.messages] == [[]]


@pytest.mark.parametrize(
    ("confirmation", "awaited"),
    [("countersignature", "our countersignature"), ("deposit", "your deposit of €")],
)
def test_a_signed_quote_says_what_it_waits_for_and_until_when(
    client, gpu_request, block, confirmation, awaited, time_machine, smtp, drain
):
    QuoteWording(pk=1, confirmation=confirmation, confirm_days=10).save()
    quote = offer(gpu_request, block)
    assert "keep holding the GPUs" in client.get(quote.private_path).text
    page = client.post(quote.private_path, ACCEPTANCE, follow=True).text
    drain()

    [(_, _, pdf)] = attachments(smtp, gpu_request.email)
    assert (
        missing(page, [f"waiting for {awaited}", "until 21 January 2027, 09:00 UTC", "Sample Signer, CFO"])
        == []
    )
    assert missing(pdf, [confirmation, "held until 21 January 2027, 09:00 UTC", "Sample Signer"]) == []
    assert 'name="answer"' not in page
    time_machine.move_to(fresh(quote).confirm_by)
    assert "signed, but not confirmed in time" in client.get(quote.private_path).text


def test_an_accepted_ramp_names_each_reservation(client, ramp):
    page = client.post(ramp.private_path, ACCEPTANCE, follow=True).text
    first, second = (line.hold for line in ramp.lines.all())
    assert f"Your reservations are {first}, {second}." in page
    assert "has changed" not in page


def test_the_checklist_asks_for_the_sellers_legal_details(db):
    def is_done():
        return next(step.done for step in setup_steps() if step.title == "Legal details")

    assert not is_done()
    QuoteWording(pk=1, seller_name="Sample Cloud GmbH", seller_address="Weg 1").save()
    assert is_done()
