"""Makes every form of the site and the admin safe to send twice, by a double click or a reload.

Django masks the CSRF token afresh on each page, so the same token with the same fields is the same form sent again.
A form that succeeds answers with a redirect, and its repeat gets that redirect without reaching the view.
"""

import hashlib
import json

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, UnreadablePostError
from django.utils.crypto import salted_hmac

from leaderboard.middleware import Handler
from leaderboard.models.accounts import Receipt
from leaderboard.services.site import receipts


def answer_repeated_forms(get_response: Handler) -> Handler:
    """Middleware that gives a form, sent again, its first answer.

    It stands outside the session's middleware, so that it sees the cookies of a sign-in.
    """

    def middleware(request: HttpRequest) -> HttpResponse:
        if not _is_form(request):
            return get_response(request)
        browser = _hashed(request.COOKIES[settings.CSRF_COOKIE_NAME])
        receipt = receipts.claim(_digest(request), browser)
        if receipt.location:
            return _answer_again(receipt, browser)
        response = get_response(request)
        if isinstance(response, HttpResponseRedirect) and not _was_refused(request):
            cookies = [cookie.OutputString() for cookie in response.cookies.values()]
            receipts.keep(receipt, response.url, cookies, has_files=bool(request.FILES))
        else:
            receipt.delete()
        return response

    return middleware


def _is_form(request: HttpRequest) -> bool:
    if request.method != "POST" or request.path_info.startswith("/api/"):
        return False
    try:
        return settings.CSRF_COOKIE_NAME in request.COOKIES and "csrfmiddlewaretoken" in request.POST
    except UnreadablePostError:
        return False


def _was_refused(request: HttpRequest) -> bool:
    """A redirect may also carry a refusal, whose cause can pass. The response has its own copy of these by now."""
    return any(message.level >= messages.ERROR for message in messages.get_messages(request))


def _digest(request: HttpRequest) -> str:
    files = []
    for _, group in request.FILES.lists():
        for file in group:
            contents = hashlib.sha256()
            for chunk in file.chunks():
                contents.update(chunk)
            file.seek(0)
            files.append((file.name, contents.hexdigest()))
    return _hashed(json.dumps([request.get_full_path(), list(request.POST.lists()), files]))


def _hashed(text: str) -> str:
    return salted_hmac(__name__, text, algorithm="sha256").hexdigest()


def _answer_again(receipt: Receipt, browser: str) -> HttpResponse:
    """A double click drops the first answer with its cookies. No other browser gets them, as they may sign it in."""
    response = HttpResponseRedirect(receipt.location)
    for cookie in receipt.cookies if browser == receipt.browser else ():
        response.cookies.load(cookie)
    return response
