"""LangChain's message histories."""

import os
import uuid


def lc_6829() -> tuple[object, object]:
    from langchain.memory import PostgresChatMessageHistory

    history = PostgresChatMessageHistory("s", os.environ["POSTGRES_URL"], f"t{uuid.uuid4().hex}")
    for text in "abc":
        history.add_user_message(text)
    # An update that changes nothing moves the row, as the reuse of vacuumed space would.
    history.cursor.execute(f"UPDATE {history.table_name} SET id = id WHERE id = 1")
    return "".join(it.content for it in history.messages), "abc"


def lc_14511() -> tuple[object, object]:
    from langchain_community.chat_message_histories import RedisChatMessageHistory
    from langchain_core.messages import AIMessageChunk

    history = RedisChatMessageHistory(uuid.uuid4().hex, os.environ["REDIS_URL"])
    history.add_message(AIMessageChunk(content="streamed"))
    try:
        return history.messages[0].content, "streamed"
    except ValueError as error:
        return str(error), "streamed"
