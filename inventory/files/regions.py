"""The regions that a capacity file names, and those that it would create."""

import unicodedata

from django.utils.text import slugify

from inventory.common.errors import Refused
from inventory.files.records import Record
from inventory.files.report import ImportReport
from inventory.files.text_cells import read_name
from inventory.models import RESERVED_REGION_NAMES, Region

# Letters that Unicode does not take apart into a plain letter and an accent.
PLAIN_LETTERS = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ð": "d", "æ": "ae", "þ": "th", "ı": "i"})


class RegionReader:
    def __init__(self, report: ImportReport) -> None:
        self.report = report
        existing = list(Region.objects.all())
        self.by_id = {region.pk: region for region in existing}
        self.slugs = {region.slug for region in existing}
        self.by_key = {_key(region.slug): region for region in existing} | {
            _key(region.name): region for region in existing
        }
        self.by_name = {region.name: region for region in existing}
        self.unsaved: dict[str, Region] = {}

    def read(self, cell: str) -> Region:
        name = read_name(cell, max_chars=80)
        if not _key(name) or _key(name) in RESERVED_REGION_NAMES:
            raise Refused("Name the place where the block is, such as Frankfurt.")
        if region := self.by_name.get(name) or self.by_key.get(_key(name)):
            return region
        region = self.by_key[_key(name)] = Region(name=name, slug=self._free_slug(name))
        self.unsaved[region.slug] = region
        self.report.regions_created.append(name)
        return region

    def set_country(self, record: Record) -> None:
        """Give a region its first country. A file may not change one, since “EU only” depends on it."""
        region, country = record.values["region"], record.values.get("country")
        if not region or not country or country == region.country:
            return
        if region.country:
            record.refuse(
                "country", f"{region} is in {region.country}. Change that in the admin if it is wrong."
            )
            return
        if region.pk:
            self.report.note(f"The country of {region} is set to {country}.")
        region.country = country
        self.unsaved[region.slug] = region

    def note_missing_countries(self) -> None:
        if names := [region.name for region in self.unsaved.values() if not region.country]:
            self.report.note(f"With no country, these do not count as in the EU: {', '.join(names[:20])}.")

    def save(self) -> None:
        """In bulk: save() would lock the version, and so stop all holds, for the rest of the import."""
        Region.objects.bulk_update([region for region in self.unsaved.values() if region.pk], ["country"])
        Region.objects.bulk_create([region for region in self.unsaved.values() if not region.pk])

    def _free_slug(self, name: str) -> str:
        slug = slugify(_key(name))[:70] or "region"
        if slug in self.slugs or slug in RESERVED_REGION_NAMES:
            slug = f"{slug}-{len(self.slugs) + 1}"
        self.slugs.add(slug)
        return slug


def _key(name: str) -> str:
    """Equal for “Zürich”, “ZURICH” and the slug “zurich”."""
    letters = unicodedata.normalize("NFKD", name.casefold().translate(PLAIN_LETTERS))
    return slugify(letters.replace("_", " "), allow_unicode=True)
