"""`pk__in`, made safe for any key and quick for hundreds."""

from typing import Any

from django.db.models.lookups import In

MAX_KEY = 2**63 - 1
# Above this psycopg keeps no parsed statement, and a parameter costs more than the row that it finds.
MOST_PARAMETERS = 50


class KeyIn(In):
    def get_prep_lookup(self) -> Any:
        """A key too large for any row matches nothing, where SQLite would fail the whole query.

        Django guards `pk=` against this, but not `pk__in`, which lists of choices and admin actions use.
        """
        keys = self.rhs if _are_many_integers(self.rhs) else super().get_prep_lookup()
        if isinstance(keys, list):
            return [key for key in keys if not isinstance(key, int) or abs(key) <= MAX_KEY]
        return keys

    def process_rhs(self, compiler: Any, connection: Any) -> Any:
        if _are_many_integers(self.rhs):
            return f"({','.join(map(str, self.rhs))})", ()
        return super().process_rhs(compiler, connection)


def _are_many_integers(keys: object) -> bool:
    return isinstance(keys, list) and len(keys) > MOST_PARAMETERS and set(map(type, keys)) == {int}
