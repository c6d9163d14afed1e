"""Stands in for the program that the Claude Agent SDK starts. Importing this loads the SDK.

The SDK restores a session to files for it, and mirrors to the store the lines that it reports.
"""

import asyncio
import json
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions, Transport, project_key_for_directory, query
from claude_agent_sdk._internal.session_resume import materialize_resume_session

from ..._payloads import Row

_RESULT = {
    **{"type": "result", "subtype": "success", "is_error": False},
    **{"duration_ms": 1, "duration_api_ms": 1, "num_turns": 1, "session_id": ""},
}


class _Program(Transport):
    def __init__(self, frames: Sequence[Row]) -> None:
        self._frames = frames
        self._output: asyncio.Queue[Row | None] = asyncio.Queue()

    async def write(self, data: str) -> None:
        request = json.loads(data)
        if request["type"] == "control_request":
            answer = {"subtype": "success", "request_id": request["request_id"], "response": {}}
            self._output.put_nowait({"type": "control_response", "response": answer})
        else:
            for frame in (*self._frames, _RESULT, None):
                self._output.put_nowait(frame)

    async def read_messages(self) -> AsyncIterator[Row]:
        while frame := await self._output.get():
            yield json.loads(json.dumps(frame))
            # Lets a flush that this frame has set off begin.
            await asyncio.sleep(0)

    def is_ready(self) -> bool:
        return True

    async def connect(self) -> None:
        """There is no process to start or to end."""

    close = end_input = connect


@dataclass
class Restored:
    session: str | None
    # The values in each file, by its path with `session` for the id.
    files: dict[str, list[Row]]


def _options(store: object, project: str, home: str, **more: object) -> Any:
    # Without a folder of its own, the SDK would copy the user's credentials and settings.
    env = {"CLAUDE_CONFIG_DIR": home}
    return ClaudeAgentOptions(session_store=store, cwd=project, env=env, **more)


async def restore(store: object, project: str, **which: object) -> Restored:
    """What the program finds when it is started with `resume` or `continue_conversation`."""
    with tempfile.TemporaryDirectory() as home:
        made = await materialize_resume_session(_options(store, project, home, **which))
    if made is None:
        return Restored(None, {})
    folder, files = made.config_dir / "projects" / project_key_for_directory(project), {}
    try:
        for path in filter(Path.is_file, folder.rglob("*")):
            name = path.relative_to(folder).as_posix().replace(made.resume_session_id, "session")
            files[name] = [json.loads(it) for it in path.read_bytes().splitlines()]
    finally:
        await made.cleanup()
    return Restored(made.resume_session_id, files)


async def mirror(
    store: object, project: str, files: Mapping[str, Sequence[Row]], flush: str = "batched"
) -> None:
    """A query, in which the program adds these lines to these files of the project."""
    with tempfile.TemporaryDirectory() as home:
        folder = Path(home, "projects", project_key_for_directory(project))
        frames = [
            {"type": "transcript_mirror", "filePath": str(folder / name), "entries": [line]}
            for name, lines in files.items()
            for line in lines
        ]
        options = _options(store, project, home, session_store_flush=flush)
        heard = [it async for it in query(prompt="", options=options, transport=_Program(frames))]
    for message in heard:
        if message.subtype == "mirror_error":
            raise RuntimeError(f"the SDK gave up on append: {message.error}")
