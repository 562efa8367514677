import json

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.planner.sizing.made_up import TINY

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]


def test_the_answer_follows_the_form_and_a_pasted_config_keeps_the_other_answers(page):
    page.goto("/size/")
    expect(page.get_by_label("Sequences a GPU")).to_be_hidden()
    page.get_by_label("Job").select_option("finetune")
    page.get_by_label("Tokens to train on").fill("2B")
    expect(page.locator("#answer")).to_contain_text("Days to train")
    expect(page.locator("#announcer")).to_contain_text("can fully fine-tune Llama 3.1 70B")

    page.get_by_text("Use your own config.json").click()
    page.get_by_label("Paste a config.json").fill(json.dumps(TINY))
    page.get_by_role("button", name="Size this config").click()
    expect(page.locator("#answer h2").first).to_contain_text("can fully fine-tune a 4.4M llama model")
    page.get_by_text("Choose a preset").click()
    page.get_by_role("link", name="Qwen3 8B").click()
    expect(page.locator("#answer h2").first).to_contain_text("can fully fine-tune Qwen3 8B")


def test_the_fullest_page_is_accessible_in_light_and_dark(page):
    page.goto("/size/?model=Llama+3.1+405B&job=finetune&tokens=50B&versus_gpu=L40S&launches=yes")
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        result = Axe().run(page)
        assert result.violations_count == 0, result.generate_report()
