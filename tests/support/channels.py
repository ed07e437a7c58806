"""One alert channel of each kind, on loopback. Telegram and Slack are stand-ins, driven by their real clients."""

from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import parse_qsl

from tests.support.mail import mail_server
from tests.support.servers import http_server

CHANNELS = {
    "telegram": {"kind": "telegram", "conn_id": "to_telegram", "chat_id": "-100123"},
    "slack": {"kind": "slack", "conn_id": "to_slack"},
    "email": {"kind": "email", "conn_id": "to_mail", "to": ["fin@example.com", "lan@example.com"]},
    "webhook": {"kind": "webhook", "conn_id": "to_webhook"},
}
TOKEN = "123456:dummy-token"
_SENT = {"ok": True, "result": {"message_id": 1, "date": 0, "chat": {"id": -100123, "type": "group"}}}


@contextmanager
def channel_servers():
    with (
        http_server(lambda request: _SENT) as telegram,
        http_server(lambda request: "ok") as slack,
        http_server() as webhook,
        mail_server() as mail,
    ):
        connections = {
            "to_telegram": {"conn_type": "telegram", "password": TOKEN, "extra": {"api_url": telegram.url}},
            "to_slack": {"conn_type": "slackwebhook", "password": f"{slack.url}/services/T0/B0/dummy"},
            "to_mail": mail.connection,
            "to_webhook": {"conn_type": "http", "host": f"{webhook.url}/hooks/airflow"},
        }
        yield SimpleNamespace(telegram=telegram, slack=slack, webhook=webhook, mail=mail, connections=connections)


def form(request):
    return dict(parse_qsl(request.text))
