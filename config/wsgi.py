import gc
import os
from collections.abc import Iterable
from importlib import import_module
from io import BytesIO
from wsgiref.types import StartResponse, WSGIEnvironment

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from inventory.common.limits import MAX_JSON_BYTES

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
django_application = get_wsgi_application()
# The code lasts as long as the process. A collection that walked it would stop a page for 0.1 seconds.
import_module(settings.ROOT_URLCONF)
gc.freeze()


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    """Buffer a chunked API body, which many HTTP libraries send, and Django would read as empty."""
    if "HTTP_TRANSFER_ENCODING" in environ and environ["PATH_INFO"].startswith("/api/"):
        body = environ["wsgi.input"].read(MAX_JSON_BYTES + 1)
        environ |= {"wsgi.input": BytesIO(body), "CONTENT_LENGTH": str(len(body))}
    return django_application(environ, start_response)
