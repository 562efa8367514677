"""The desk's screens for the brand, and for embedding."""

from django.conf import settings
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import URLPattern, path

from config.site.brand.colours import dark_shades, light_shades
from config.site.brand.forms import BrandForm
from config.site.brand.models import Brand
from config.site.brand.texts import DOCUMENTS, STATEMENTS
from config.site.embedding.snippets import SnippetForm
from inventory.common.admin import CHANGED, SingleRowAdmin
from inventory.common.admin_inputs import style_form
from inventory.common.history import actor_of, history_of, log_action
from inventory.common.language import in_language, locale_of
from notifications.letterhead import Colours


@admin.register(Brand)
class BrandAdmin(SingleRowAdmin):
    def get_urls(self) -> list[URLPattern]:
        embed = path("embed/", self.admin_site.admin_view(self.embed_view), name="config_brand_embed")
        return [embed, *super().get_urls()]

    def form_view(self, request: HttpRequest) -> HttpResponse:
        if request.method != "POST":
            return self._form_page(request, BrandForm(brand=Brand.current()))
        if (language := request.POST.get("preview")) is not None:
            form = BrandForm(request.POST, request.FILES, brand=Brand.current())
            return _preview(request, form, language)
        with transaction.atomic():
            brand, _ = Brand.objects.select_for_update().get_or_create(pk=1)
            return self._form_page(request, BrandForm(request.POST, request.FILES, brand=brand))

    def _form_page(self, request: HttpRequest, form: BrandForm) -> HttpResponse:
        def act() -> str:
            form.apply().save()
            if changed := [str(form[name].label) for name in form.changed_data]:
                log_action(form.brand, CHANGED, actor=actor_of(request), fields=changed)
            return "Saved. Pages, emails and PDFs have it from now on."

        return self.ask(
            request,
            title=str(form.brand),
            form=form,
            edits=True,
            facts={"The uploaded logo": form.brand.logo_version},
            act=act,
            back=request.path,
            template="config/admin/brand.html",
            may_change=self.has_change_permission(request),
            languages={code: locale_of(code).english_name for code in settings.PLANNER_LANGUAGES},
            lines=history_of(form.brand)[:10],
        )

    def embed_view(self, request: HttpRequest) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        form = SnippetForm({"page": "planner"} | request.GET.dict())
        return self.page(
            request,
            "config/admin/embed.html",
            title="Embed in your site",
            form=style_form(form),
            snippet=form.snippet() if form.is_valid() else "",
            origins=settings.PLANNER_EMBED_ORIGINS,
        )


def _preview(request: HttpRequest, form: BrandForm, language: str) -> HttpResponse:
    """The site's real header and footer around every text, from a form that is not saved."""
    if not form.is_valid():
        errors = [(field.label, error) for field in form for error in field.errors]
        return render(request, "config/admin/brand_preview.html", {"errors": errors})
    brand = form.apply()
    if brand.logo:
        brand.logo_url = brand.logo_as_data_url
    accent = brand.accent or Colours.button
    with in_language(language if language in settings.PLANNER_LANGUAGES else settings.PLANNER_LANGUAGES[0]):
        context = {
            "brand": brand,
            "schemes": {"light": light_shades(accent), "dark": dark_shades(accent)},
            "statements": [(each.label, brand.statements[key]) for key, each in STATEMENTS.items()],
            "documents": [(title, brand.document(key)) for key, title in DOCUMENTS.items()],
        }
        return render(request, "config/admin/brand_preview.html", context)
