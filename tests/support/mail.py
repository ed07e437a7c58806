"""A mail server on loopback."""

from contextlib import contextmanager
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from scripts.processes import free_port


class Mailbox:
    def __init__(self, port):
        self.messages, self.recipients = [], []
        extra = {"disable_ssl": True, "disable_tls": True, "from_email": "airflow@example.com"}
        self.connection = {"conn_type": "smtp", "host": "127.0.0.1", "port": port, "extra": extra}

    async def handle_DATA(self, server, session, envelope):
        self.recipients.append(envelope.rcpt_tos)
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@contextmanager
def mail_server():
    port = free_port()
    mailbox = Mailbox(port)
    controller = Controller(mailbox, hostname="127.0.0.1", port=port, server_hostname="localhost", ready_timeout=60)
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()
