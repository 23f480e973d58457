"""`poll: {http: …}`: the rows or payload at a URL, when they are new."""

from pathlib import PurePosixPath

import httpx

from volition_contracts.definition.polls import CalendarSpec, HttpSpec
from volition_contracts.limits import HTTP_BODY_BYTES
from volition_contracts.ring.intake import Observe
from volition_services.perception.pollers.attempt import Attempt, PollError
from volition_services.perception.pollers.rows import Haul
from volition_shared.http_clients import authorities, retry_after

_MOST_REDIRECTS = 5
_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")


def poll(attempt: Attempt) -> Observe:
    spec = attempt.spec.http
    assert spec is not None
    etag = None if attempt.spec.repeat else attempt.cursor.get("etag")
    response, content = download(attempt, spec, etag)
    if response.status_code == httpx.codes.NOT_MODIFIED:
        return Observe([])
    media_type = response.headers.get("content-type")
    if (media_type or "").startswith("text/html") and content.lstrip().startswith(b"<"):
        raise PollError("the answer is a web page, such as one to sign in on, and not data")
    # The URL may be a secret, so rows are named after the source.
    suffix = PurePosixPath(response.url.path).suffix.lower()
    name = attempt.source + (suffix if suffix in _SUFFIXES else "")
    haul = Haul(attempt)
    # It has one document, whose name a redirect may change.
    haul.take(name, content, next(iter(haul.before.values()), {}), media_type=media_type)
    etag = response.headers.get("etag", "")
    return haul.answer(etag=etag if len(etag) < 200 else "")


def download(
    attempt: Attempt, spec: HttpSpec | CalendarSpec, etag: str | None = None
) -> tuple[httpx.Response, bytes]:
    """Each hop must be allowed, and the file's headers go only to the origin that it names."""
    reveal = attempt.allowed.reveal
    own = {name.lower(): reveal(value) for name, value in spec.headers.items()}
    if spec.bearer is not None:
        own["authorization"] = f"Bearer {reveal(spec.bearer)}"
    common = {"user-agent": "volition"} | ({"if-none-match": etag} if etag else {})
    try:
        first = url = httpx.URL(reveal(spec.url or "").replace("webcal://", "https://", 1))
        with httpx.Client(verify=authorities(), timeout=attempt.seconds) as client:
            for _ in range(_MOST_REDIRECTS + 1):
                attempt.allowed.url(str(url))
                at_home = (url.scheme, url.netloc) == (first.scheme, first.netloc)
                sent = common | own if at_home else common
                headers = {name.encode(): text.encode() for name, text in sent.items()}
                with client.stream("GET", url, headers=headers) as response:
                    if not response.has_redirect_location:
                        return response, _body(attempt, response, conditional=bool(etag))
                    url = url.join(response.headers["location"])
    except httpx.TimeoutException:
        raise TimeoutError from None
    except (httpx.InvalidURL, httpx.UnsupportedProtocol):
        raise PollError("the URL is not a valid http:// or https:// address") from None
    except httpx.HTTPError as error:
        raise PollError(f"cannot read from {url.host}: {error}") from None
    raise PollError(f"there were more than {_MOST_REDIRECTS} redirects")


def _body(attempt: Attempt, response: httpx.Response, *, conditional: bool) -> bytes:
    unchanged = conditional and response.status_code == httpx.codes.NOT_MODIFIED
    if not response.is_success and not unchanged:
        wait = retry_after(response, attempt.now)
        raise PollError(f"HTTP {response.status_code} {response.reason_phrase}", wait)
    content = bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > HTTP_BODY_BYTES:
            raise PollError(f"the answer is past the limit of {HTTP_BODY_BYTES >> 20} MiB")
        if attempt.seconds_left < 0:
            raise TimeoutError
    return bytes(content)
