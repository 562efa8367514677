"""Headers that say what a browser may load, keep and pass on."""

from csp.constants import NONE, SELF, UNSAFE_EVAL, UNSAFE_INLINE
from csp.middleware import CSPMiddleware, PolicyParts
from django.http import HttpRequest, HttpResponseBase

# Unfold's Alpine.js evaluates its attributes, and both it and Swagger UI style elements inline.
ADMIN = {"script-src": [SELF, UNSAFE_EVAL], "style-src": [SELF, UNSAFE_INLINE]}
API_PAGE = {"style-src": [SELF, UNSAFE_INLINE]}
PUBLIC = {
    "default-src": [NONE],
    "script-src": [SELF],
    "style-src": [SELF],
    "img-src": [SELF, "data:"],
    "font-src": [SELF],
    "connect-src": [SELF],
    "form-action": [SELF],
    "base-uri": [NONE],
    "frame-ancestors": [NONE],
}


class BrowserPolicy(CSPMiddleware):
    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        if _is_private(request):
            response["Cache-Control"] = "no-store, private"
            response["X-Robots-Tag"] = "noindex, nofollow"
            # "no-referrer" would make browsers send "Origin: null" with a form, which fails the CSRF check.
            response["Referrer-Policy"] = "same-origin"
        return super().process_response(request, response)

    def get_policy_parts(
        self, request: HttpRequest, response: HttpResponseBase, report_only: bool = False
    ) -> PolicyParts:
        if report_only:
            return PolicyParts()
        if request.path_info.startswith("/admin/"):
            return PolicyParts(config=PUBLIC | ADMIN)
        return PolicyParts(config=PUBLIC | API_PAGE if request.path_info == "/api/v1/docs" else PUBLIC)


def _is_private(request: HttpRequest) -> bool:
    """A private link, the desk, an answer to a token, or an answer to a form, which may hold a secret."""
    return (
        request.method not in ("GET", "HEAD")
        or (request.resolver_match is not None and "token" in request.resolver_match.kwargs)
        or request.path_info.startswith("/admin/")
        or hasattr(request, "token_name")
    )
