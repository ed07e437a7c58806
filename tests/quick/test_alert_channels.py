import html
import json
import re
import threading
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from slack_sdk.models.blocks import SectionBlock
from telegram.constants import MessageLimit

from dagspec.runtime import alerts
from dagspec.runtime.alerts import delivery
from dagspec.runtime.alerts.delivery import deliver, digest
from dagspec.runtime.alerts.message import Alert, describe, fit
from scripts.processes import free_port
from tests.support.channels import CHANNELS, TOKEN, channel_servers, form
from tests.support.servers import http_server

MARKUP = "a < b && <b>x</b> <!channel> *bold* ``` {{ ds }} Đà Nẵng"
URL = "http://airflow.example.com/dags/fin_job/grid?dag_run_id=r&task_id=load"
ALERT = Alert("task_failed", "fin_job: load failed", "", "fin_job", "run_1", ("load",), "lan <l@x.io>", MARKUP, "", URL)
HUGE = "first " + "<😀&\x00\ud800" * 50_000 + " last"
WORST = Alert("task_failed", HUGE, HUGE, HUGE, HUGE, (HUGE,) * 12, HUGE, HUGE, "A note.", URL + "&x" * 2000)


@pytest.fixture
def connect(monkeypatch):
    return lambda name, value: monkeypatch.setenv(f"AIRFLOW_CONN_{name.upper()}", json.dumps(value))


@pytest.fixture
def servers(connect, monkeypatch):
    monkeypatch.setattr(delivery, "_hanging", set())
    monkeypatch.setattr(delivery, "PATIENCE", 60)
    with channel_servers() as servers:
        for name, value in servers.connections.items():
            connect(name, value)
        yield servers


def send(alert, kind):
    assert deliver(alert, [CHANNELS[kind]]) == [digest(CHANNELS[kind])]


def units(text):
    return len(text.encode("utf-16-le")) // 2


def test_telegram_gets_html_in_which_the_error_stays_text(servers):
    send(ALERT, "telegram")
    [request] = servers.telegram.requests
    sent = form(request)
    assert (request.path, sent["chat_id"], sent["parse_mode"]) == (f"/bot{TOKEN}/sendMessage", "-100123", "HTML")
    page = ElementTree.fromstring(f"<m>{sent['text']}</m>")
    assert [code.text for code in page.iter("code")] == ["fin_job", "run_1", "load", "lan <l@x.io>"]
    assert (page.find("pre").text, page.find("pre").tail) == (MARKUP, f"\n{URL}")


def test_telegram_takes_the_chat_from_the_connection(servers, connect):
    connect("to_telegram", servers.connections["to_telegram"] | {"host": "-777"})
    deliver(ALERT, [{"kind": "telegram", "conn_id": "to_telegram"}])
    assert form(servers.telegram.requests[0])["chat_id"] == "-777"


def test_slack_gets_users_text_only_as_plain_text(servers):
    send(ALERT, "slack")
    [request] = servers.slack.requests
    *texts, link = (block["text"] for block in request.json["blocks"])
    assert {text["type"] for text in texts} == {"plain_text"}
    assert "<!channel>" not in request.text
    assert [html.unescape(text["text"]) for text in texts] == [
        "fin_job: load failed",
        "DAG: fin_job\nRun: run_1\nTask: load\nOwner: lan <l@x.io>",
        MARKUP,
    ]
    assert html.unescape(link["text"]) == f"<{URL}|Open in Airflow>"


def test_email_goes_to_every_recipient(servers):
    send(ALERT, "email")
    [message] = servers.mail.messages
    assert servers.mail.recipients == [["fin@example.com", "lan@example.com"]]
    assert message["Subject"] == "fin_job: load failed"
    page = ElementTree.fromstring(f"<m>{message.get_body().get_content()}</m>")
    assert (page.find("pre").text, page.find("p/a").get("href")) == (MARKUP, URL)
    assert "Owner: lan <l@x.io>" in "".join(page.itertext())


@pytest.mark.parametrize(
    ("extra", "owner", "recipients"),
    [
        ({"to": "a@example.com, b@example.com"}, "lan@example.com", [["a@example.com", "b@example.com"]]),
        ({}, "airflow, Lan <lan@example.com>, minh@example.com", [["lan@example.com", "minh@example.com"]]),
        ({}, "airflow", []),
    ],
)
def test_email_with_no_to_goes_to_the_connections_or_else_the_owners(
    servers, connect, caplog, extra, owner, recipients
):
    connect("to_mail", servers.mail.connection | {"extra": servers.mail.connection["extra"] | extra})
    delivered = deliver(Alert("task_failed", "failed", owner=owner), [{"kind": "email", "conn_id": "to_mail"}])
    assert (servers.mail.recipients, len(delivered)) == (recipients, len(recipients))
    assert ("has no recipient" in caplog.text) == (not recipients)


def test_a_line_break_in_the_title_adds_no_header(servers):
    send(Alert("task_failed", "Đà Nẵng\r\nBcc: x@example.com"), "email")
    [message] = servers.mail.messages
    assert (message["Subject"], message["Bcc"]) == ("Đà Nẵng Bcc: x@example.com", None)


def test_a_webhook_gets_json(servers):
    send(ALERT, "webhook")
    [request] = servers.webhook.requests
    assert (request.method, request.path) == ("POST", "/hooks/airflow")
    assert request.json == {
        "event": "task_failed",
        "title": "fin_job: load failed",
        "team": "",
        "dag_id": "fin_job",
        "run_id": "run_1",
        "tasks": ["load"],
        "owner": "lan <l@x.io>",
        "error": MARKUP,
        "note": "",
        "url": URL,
    }


def test_every_service_gets_no_more_than_it_takes(servers):
    assert len(deliver(WORST, list(CHANNELS.values()))) == 4
    text = form(servers.telegram.requests[0])["text"]
    assert units(text) <= MessageLimit.MAX_TEXT_LENGTH
    assert re.fullmatch("first .* last", ElementTree.fromstring(f"<m>{text}</m>").find("pre").text)
    assert all(
        units(b["text"]["text"]) <= SectionBlock.text_max_length for b in servers.slack.requests[0].json["blocks"]
    )
    assert len(servers.mail.messages[0]["Subject"]) <= 200
    assert len(servers.webhook.requests[0].json["error"]) <= 10_000


@given(st.text("a<&😀\n", max_size=300), st.integers(20, 200))
def test_a_cut_never_splits_an_escape(text, limit):
    cut = fit(text, limit, html.escape)
    assert units(cut) <= limit
    assert html.escape(html.unescape(cut)) == cut
    assert units(html.escape(text)) > limit or html.unescape(cut) == text


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("no route to postgresql://etl:p@ss:w0rd@db/dwh", "no route to postgresql://etl:***@db/dwh"),
        ("GET /v1?access_token=abc123&page=2", "GET /v1?access_token=***&page=2"),
        ("host=db password='a b' port=1", "host=db password=*** port=1"),
        ('{"api_key": "abc", "n": 1}', '{"api_key": ***, "n": 1}'),
        ("Authorization: Bearer eyJhbGciOi.x-y", "Authorization: Bearer ***"),
        ('unrecognized token: "#" at http://db:5432/a@b', 'unrecognized token: "#" at http://db:5432/a@b'),
    ],
)
def test_credentials_that_airflow_never_saw_are_masked(text, masked):
    assert describe(text) == masked


def test_channels_that_are_down_block_no_other(servers, connect, caplog):
    with (
        http_server(lambda request: (500, "")) as broken,
        http_server(lambda r: (302, "", {"Location": "/x"})) as moved,
    ):
        connect("broken", broken.connection)
        connect("moved", moved.connection)
        connect("closed", {"conn_type": "http", "host": f"http://127.0.0.1:{free_port()}/hooks/s3cr3t"})
        names = ["broken", "moved", "closed", "undefined"]
        down = [{"kind": "webhook", "conn_id": name} for name in names]
        assert deliver(ALERT, [*down, CHANNELS["webhook"]]) == [digest(CHANNELS["webhook"])]
    errors = [record.getMessage() for record in caplog.records if record.name == delivery.__name__]
    assert [re.search(r"through (\w+) was not sent", error)[1] for error in errors] == names
    assert "s3cr3t" not in "".join(errors)


def test_a_channel_that_hangs_is_left_behind(servers, connect, monkeypatch):
    send(ALERT, "webhook")  # so that no import counts against the patience
    monkeypatch.setattr(delivery, "PATIENCE", 2)
    release = threading.Event()
    with http_server(lambda request: release.wait(120) and "ok") as stuck:
        connect("stuck", stuck.connection)
        hanging = {"kind": "webhook", "conn_id": "stuck"}
        try:
            assert deliver(ALERT, [hanging, CHANNELS["webhook"]]) == [digest(CHANNELS["webhook"])]
        finally:
            release.set()
    assert delivery._hanging == {digest(hanging)}


def test_a_missing_provider_is_named_with_its_remedy(servers, monkeypatch, caplog):
    monkeypatch.setattr(alerts, "find_spec", lambda name: None)
    assert deliver(ALERT, [CHANNELS["slack"], CHANNELS["webhook"]]) == [digest(CHANNELS["webhook"])]
    assert "pip install 'dagspec[slack]'" in caplog.text
