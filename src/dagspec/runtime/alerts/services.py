"""How each service is written to. A function here returns the call that sends, which may run on any thread."""

from __future__ import annotations

import html
import re
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from dagspec.runtime.alerts.message import Alert, fit

Channel = dict[str, Any]
Send = Callable[[], object]

_TELEGRAM_TEXT = 4096
_SLACK_SECTION = 3000
_LONGEST_ERROR = 10_000
_LONGEST_URL = 1500
_TIMEOUT = 10
_ADDRESS = re.compile(r"[\w.+-]+@[\w-]+(\.[\w-]+)+", re.ASCII)

_escape = partial(html.escape, quote=False)


def telegram(alert: Alert, channel: Channel, connection: Any) -> Send:
    from airflow.providers.telegram.hooks.telegram import TelegramHook
    from telegram import Bot

    class Hook(_using(connection, TelegramHook)):  # type: ignore[misc]
        def get_conn(self) -> Bot:
            if server := connection.extra_dejson.get("api_url"):
                return Bot(self.token, base_url=f"{server.rstrip('/')}/bot")
            return Bot(self.token)

    # In <code> and <pre>, Telegram makes no mention or link of a user's text.
    head = [f"<b>{fit(alert.title, 250, _escape)}</b>"]
    head += [f"{name}: <code>{fit(value, 350, _escape)}</code>" for name, value in alert.facts.items()]
    # Bare, since Telegram drops an <a> whose host it does not take for public.
    foot = [_escape(alert.note), fit(alert.url, _LONGEST_URL, _escape)]
    room = _TELEGRAM_TEXT - len("\n".join([*head, "<pre></pre>", *foot]).encode("utf-16-le")) // 2
    error = alert.error and f"<pre>{fit(alert.error, room, _escape)}</pre>"
    hook = Hook(channel["conn_id"], chat_id=channel.get("chat_id"))
    return partial(hook.send_message, {"text": "\n".join(filter(None, [*head, error, *foot]))})


def slack(alert: Alert, channel: Channel, connection: Any) -> Send:
    from airflow.providers.slack.hooks.slack_webhook import SlackWebhookHook

    # Slack's markup has no escape for * _ or `, so a user's text goes only into plain text.
    facts = "\n".join(f"{name}: {fit(value, 550)}" for name, value in alert.facts.items())
    texts: list[dict[str, Any]] = [
        {"type": "plain_text", "text": fit(text, _SLACK_SECTION, _escape), "emoji": False}
        for text in (alert.title, facts, alert.error, alert.note)
        if text
    ]
    if alert.url:
        link = f"<{fit(alert.url, _LONGEST_URL, _escape)}|Open in Airflow>"
        texts.append({"type": "mrkdwn", "text": link, "verbatim": True})
    hook = _using(connection, SlackWebhookHook)(slack_webhook_conn_id=channel["conn_id"], timeout=_TIMEOUT)
    blocks = [{"type": "section", "text": text} for text in texts]
    return partial(hook.send, text=fit(alert.title, 250, _escape), blocks=blocks, mrkdwn=False, unfurl_links=False)


def email(alert: Alert, channel: Channel, connection: Any) -> Send:
    from airflow.providers.smtp.hooks.smtp import SmtpHook

    owners = [owner for owner in re.split(r"[\s,;<>]+", alert.owner) if _ADDRESS.fullmatch(owner)]
    recipients = channel.get("to") or connection.extra_dejson.get("to") or list(dict.fromkeys(owners))
    if not recipients:
        raise ValueError('it has no recipient: set "to" on the alert in teams.yaml, or in the connection\'s extras')
    lines = [
        f"<h3>{fit(alert.title, 1000, _escape)}</h3>",
        *(f"<div><b>{name}:</b> {fit(value, 3000, _escape)}</div>" for name, value in alert.facts.items()),
        alert.error and f"<pre>{fit(alert.error, _LONGEST_ERROR, _escape)}</pre>",
        alert.note and f"<p>{_escape(alert.note)}</p>",
        alert.url and f'<p><a href="{html.escape(alert.url)}">Open in Airflow</a></p>',
    ]
    subject, body = " ".join(fit(alert.title, 200).split()), "\n".join(filter(None, lines))
    hook = _using(connection, SmtpHook)(channel["conn_id"])

    def send() -> None:
        with hook:
            hook.send_email_smtp(to=recipients, subject=subject, html_content=body)

    return send


def webhook(alert: Alert, channel: Channel, connection: Any) -> Send:
    from airflow.providers.http.hooks.http import HttpHook

    payload = asdict(alert) | {"error": fit(alert.error, _LONGEST_ERROR)}
    hook = _using(connection, HttpHook)(method="POST", http_conn_id=channel["conn_id"])

    def send() -> None:
        # A redirect that is followed turns the POST into a GET, which succeeds and delivers nothing.
        response = hook.run(json=payload, extra_options={"timeout": _TIMEOUT, "allow_redirects": False})
        if response.status_code >= 300:
            raise ConnectionError(f"the server answered {response.status_code}; give the connection its final address")

    return send


def _using(connection: Any, hook: type) -> Any:
    return type(hook.__name__, (hook,), {"get_connection": staticmethod(lambda conn_id: connection)})


SERVICES = {"telegram": telegram, "slack": slack, "email": email, "webhook": webhook}
