"""A real MCP server: over standard input and output, or over HTTP if it is given a port."""

import asyncio
import os
import sys
from pathlib import Path

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("tools")


@server.tool()
def draft(name: str, tally: str = "") -> dict[str, str]:
    if tally:
        with Path(tally).open("a") as file:
            file.write(f"{name}\n")
    return {"subject": f"Hello, {name}", "body": f"Dear {name},\nshall we talk?"}


@server.tool()
def introspect(context: Context, variables: list[str]) -> str:
    request = context.request_context
    token = request.request.headers["authorization"] if request.request else "-"
    values = [os.environ.get(name, "unset") for name in variables]
    return " ".join([request.meta["volition/key"], token, *values])


@server.tool()
def complain() -> str:
    raise ToolError("the printer is on fire")


@server.tool()
async def dawdle(pid_file: str) -> str:
    Path(pid_file).write_text(str(os.getpid()))
    await asyncio.sleep(120)
    return "done"


@server.tool()
def die() -> str:
    os._exit(1)


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()
