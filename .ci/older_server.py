"""Runs a command while ONTOGRAPH_TEST_URL leads to the ClickHouse inside the installed chDB.

Before 26.7 chDB cannot listen, so this speaks ClickHouse's HTTP interface for it. The engine has
one session: it runs one statement at a time, as its administrator, and cannot stop one.
"""

import gzip
import importlib.util
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Protocol, cast
from urllib.parse import parse_qsl, urlsplit

NOT_SETTINGS = {
    "database",
    "default_format",
    "query",
    "query_id",
    "session_id",
    "wait_end_of_query",
}
INPUT = re.compile(r"input\(('[^']*')\)(.*)FORMAT (\w+)\s*$", re.DOTALL)


class Result(Protocol):
    def bytes(self) -> bytes: ...
    def storage_rows_read(self) -> int: ...


class Connection(Protocol):
    def query(self, sql: str, output_format: str) -> Result: ...


def connect(folder: Path) -> Connection:
    """Loads only the extension, since the package around it needs pandas."""
    package = importlib.util.find_spec("chdb")
    if package is None or package.origin is None:
        sys.exit("chDB is not installed")
    library = Path(package.origin).with_name("_chdb.abi3.so")
    spec = importlib.util.spec_from_file_location("_chdb", library)
    if spec is None or spec.loader is None:
        sys.exit(f"cannot load {library}")
    extension = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(extension)
    return cast(Connection, extension.connect(str(folder)))


def quote(text: str, mark: str = "'") -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark


class Engine:
    def __init__(self, folder: Path) -> None:
        self.connection = connect(folder / "data")
        self.upload = folder / "upload"
        self.turn = threading.Lock()
        self.settings: dict[str, str] = {}
        # All that an HTTP session keeps here is its `USE`.
        self.session_databases: dict[str, str] = {}

    def run(self, options: dict[str, str], body: bytes) -> tuple[bytes, dict[str, str]]:
        """The answer and its summary. A RuntimeError holds ClickHouse's exception."""
        with self.turn:
            session = options.get("session_id", "")
            database = options.get("database") or self.session_databases.get(session, "default")
            sql = self.with_data(options["query"], body) if "query" in options else body.decode()
            # No thread removes dropped tables here, so SYNC would wait for minutes.
            sql = sql.removesuffix(" SYNC") if sql.startswith("DROP ") else sql
            self.ask(f"USE {quote(database, '`')}")
            self.apply({name: it for name, it in options.items() if name not in NOT_SETTINGS})
            counts = sql.lstrip().startswith("INSERT")
            before = self.inserted_rows() if counts else 0
            result = self.connection.query(sql, options.get("default_format", "TSV"))
            written = self.inserted_rows() - before if counts else 0
            if session:
                self.session_databases[session] = self.ask("SELECT currentDatabase()")
            summary = {"read_rows": result.storage_rows_read(), "written_rows": written}
            return result.bytes(), {name: str(count) for name, count in summary.items()}

    def with_data(self, insert: str, data: bytes) -> str:
        """chDB gives `input()` no rows, so they come from a file."""
        if (found := INPUT.search(insert)) is None:
            return f"{insert}\n{data.decode()}"
        self.upload.write_bytes(data)
        structure, rest, data_format = found.groups()
        rows = f"file({quote(str(self.upload))}, {data_format}, {structure})"
        return insert[: found.start()] + rows + rest

    def apply(self, settings: dict[str, str]) -> None:
        """Makes them the only ones, as those of a request are."""
        stale = [it for it in self.settings if it not in settings and not it.startswith("param_")]
        if stale:
            self.ask("SET " + ", ".join(f"{name} = DEFAULT" for name in stale))
        kept = {name: it for name, it in self.settings.items() if settings.get(name) == it}
        fresh = [f"{name} = {quote(it)}" for name, it in settings.items() if name not in kept]
        self.settings = kept
        if fresh:
            self.ask("SET " + ", ".join(fresh))
        self.settings = settings

    def inserted_rows(self) -> int:
        return int(self.ask("SELECT sum(value) FROM system.events WHERE event = 'InsertedRows'"))

    def ask(self, sql: str) -> str:
        return self.connection.query(sql, "TSVRaw").bytes().decode().strip()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    engine: Engine

    def do_POST(self) -> None:
        options = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))
        body = self.read_body()
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        try:
            status, (answer, summary) = 200, self.engine.run(options, body)
        except RuntimeError as exception:
            status, answer, summary = 500, str(exception).encode(), {}
        self.send_response(status)
        self.send_header("X-ClickHouse-Summary", json.dumps(summary))
        self.send_header("Content-Length", str(len(answer)))
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(answer)

    def read_body(self) -> bytes:
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


def main(command: list[str]) -> int:
    with tempfile.TemporaryDirectory(
        prefix="ontograph-older-", ignore_cleanup_errors=True
    ) as folder:
        Handler.engine = Engine(Path(folder))
        server = Server(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        return subprocess.call(command, env={**os.environ, "ONTOGRAPH_TEST_URL": url})


if __name__ == "__main__":
    # The engine's own shutdown can hang, and nothing of it is kept.
    os._exit(main(sys.argv[1:]))
