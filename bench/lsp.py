"""Times `jubic lsp` on a small file and on one of 5,000 lines: the median of several, in ms."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
REPEATS = 7


class Editor:
    """Has one file open in a server."""

    def __init__(self, jubic: str, path: Path, text: str) -> None:
        server = subprocess.Popen([jubic, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert server.stdin and server.stdout
        self.input, self.output = server.stdin, server.stdout
        self.uri, self.text, self.version = path.as_uri(), text, 0
        self.request("initialize", {"capabilities": {}})
        document = {"uri": self.uri, "languageId": "jubi", "version": 0, "text": text}
        self.send({"method": "textDocument/didOpen", "params": {"textDocument": document}})

    def send(self, message: dict[str, Any]) -> None:
        body = json.dumps({"jsonrpc": "2.0"} | message).encode()
        self.input.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.input.flush()

    def receive(self, is_wanted: Callable[[Any], bool]) -> Any:
        while True:
            length = int(self.output.readline().split()[1])
            if is_wanted(message := json.loads(self.output.read(2 + length))):
                return message

    def request(self, method: str, params: dict[str, Any]) -> Any:
        self.send({"id": 1, "method": method, "params": params})
        return self.receive(lambda message: "id" in message)["result"]

    def edit(self, text: str) -> Any:
        """Returns the diagnostics."""
        self.text, self.version = text, self.version + 1
        document = {"uri": self.uri, "version": self.version}
        params = {"textDocument": document, "contentChanges": [{"text": text}]}
        self.send({"method": "textDocument/didChange", "params": params})
        report = self.receive(lambda it: it.get("params", {}).get("version") == self.version)
        return report["params"]["diagnostics"]

    def ask(self, what: str, after: str) -> Any:
        lines = self.text[: self.text.rindex(after) + len(after)].split("\n")
        position = {"line": len(lines) - 1, "character": len(lines[-1])}
        params = {"textDocument": {"uri": self.uri}, "position": position}
        return self.request(f"textDocument/{what}", params)


def lengthened(text: str, lines: int) -> str:
    """Puts classes before the program, each calling the last, and has the program call them."""
    count = (lines - text.count("\n")) // 10
    part = """class Part{0} {{
    final int[] history = new int[16];
    int next(int seed) {{
        for (int i = 0; i < history.length; i++) {{
            history[i] = Math.max(seed * 31 + i, history[(i + {0}) % 16]);
            if (history[i] % 7 == 0) seed ^= history[i] >> 3;
        }}
        return seed + {1};
    }}
}}
"""
    parts = (part.format(n, f"new Part{n - 1}().next(seed)" if n else 0) for n in range(count))
    return "".join(parts) + text.replace(
        "int warm = 0", f"int warm = new Part{count - 1}().next(1)"
    )


def median_ms(work: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        assert work()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def measure(jubic: str, path: Path, text: str) -> dict[str, float]:
    editor = Editor(jubic, path, text)
    times = {
        "diagnostics": median_ms(lambda: editor.edit(text) == []),
        "definition": median_ms(lambda: editor.ask("definition", "out.print")),
        "kernel's cycles": median_ms(lambda: "cycles**" in str(editor.ask("hover", "#jubi"))),
    }
    editor.edit(text.replace("next = old;", "if (Math."))
    times["members"] = median_ms(lambda: editor.ask("completion", "if (Math."))
    times["names in scope"] = median_ms(lambda: editor.ask("completion", "if (Ma"))
    editor.input.close()
    return times


def main() -> None:
    jubic = sys.argv[1] if sys.argv[1:] else str(ROOT / "target/release/jubic")
    small = (ROOT / "examples/starter.jubi").read_text()
    with tempfile.TemporaryDirectory() as folder:
        for text in small, lengthened(small, 5000):
            times = measure(jubic, Path(folder) / "model.jubi", text)
            figures = ", ".join(f"{name} {ms:.1f}" for name, ms in times.items())
            print(f"{len(text.splitlines())} lines: {figures}")


if __name__ == "__main__":
    main()
