"""The real yaml-language-server, driven over LSP as an editor drives it."""

import json
import queue
import subprocess
import threading
from itertools import count
from textwrap import dedent

from tests.support.npm import npm_package

CURSOR = "‸"


class Editor:
    def __init__(self, root):
        self.root, self.ids, self.inbox = root, count(1), queue.Queue()
        schemas = json.loads((root / ".vscode/settings.json").read_text())["yaml.schemas"]
        # Both stores are on by default, and would be fetched from the internet.
        off = {"enable": False}
        self.settings = {"schemas": schemas, "schemaStore": off, "kubernetesCRDStore": off}
        self.settings |= dict.fromkeys(("validate", "hover", "completion"), True)
        program = npm_package("yaml-language-server", "1.25.0") / "bin/yaml-language-server"
        self.server = subprocess.Popen(["node", program, "--stdio"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        threading.Thread(target=self._listen, daemon=True).start()

    def __enter__(self):
        folders = [{"uri": self.root.as_uri(), "name": "project"}]
        able = {"workspace": {"configuration": True}, "textDocument": {"hover": {"contentFormat": ["markdown"]}}}
        self._ask("initialize", processId=None, rootUri=self.root.as_uri(), workspaceFolders=folders, capabilities=able)
        self._send(method="initialized", params={})
        self._until(lambda message: message.get("method") == "workspace/configuration")
        return self

    def __exit__(self, *error):
        self.server.kill()
        self.server.wait()

    def problems(self, files):
        """For each file's name, its (line, message) pairs."""
        names = {self._open(name, text): name for name, text in files.items()}
        found = {}
        while len(found) < len(names):
            news = self._until(lambda message: message.get("method") == "textDocument/publishDiagnostics")["params"]
            if news["uri"] in names:
                pairs = [(each["range"]["start"]["line"] + 1, each["message"]) for each in news["diagnostics"]]
                found[names[news["uri"]]] = pairs
        return found

    def completions(self, text, team="finances"):
        return {item["label"] for item in self._at_cursor("textDocument/completion", text, team)["items"]}

    def hover(self, text, team="finances"):
        return self._at_cursor("textDocument/hover", text, team)["contents"]["value"].replace("\\", "")

    def _at_cursor(self, method, text, team):
        text = dedent(text).lstrip("\n")
        *above, line = text.partition(CURSOR)[0].split("\n")
        uri = self._open(f"dags/{team}/typing_{next(self.ids)}.yaml", text.replace(CURSOR, ""))
        return self._ask(method, textDocument={"uri": uri}, position={"line": len(above), "character": len(line)})

    def _open(self, name, text):
        document = {"uri": (self.root / name).as_uri(), "languageId": "yaml", "version": 1, "text": text}
        self._send(method="textDocument/didOpen", params={"textDocument": document})
        return document["uri"]

    def _ask(self, method, **params):
        number = next(self.ids)
        self._send(id=number, method=method, params=params)
        return self._until(lambda message: message.get("id") == number and "method" not in message)["result"]

    def _until(self, is_wanted):
        while True:
            message = self.inbox.get(timeout=120)
            if message.get("method") == "workspace/configuration":
                sections = [item["section"] for item in message["params"]["items"]]
                self._send(id=message["id"], result=[self.settings if name == "yaml" else {} for name in sections])
            elif "method" in message and "id" in message:
                self._send(id=message["id"], result=None)
            if is_wanted(message):
                return message

    def _send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def _listen(self):
        while header := self.server.stdout.readline():
            self.server.stdout.readline()
            self.inbox.put(json.loads(self.server.stdout.read(int(header.split(b":")[1]))))
