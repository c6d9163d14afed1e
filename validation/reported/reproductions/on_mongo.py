"""MongoDB's stores for LangGraph and LangChain."""

import os
import uuid

URL, DATABASE = os.environ["MONGODB_URL"], uuid.uuid4().hex


def mongo_12() -> tuple[object, object]:
    from langchain_mongodb import MongoDBChatMessageHistory

    mine, other = (MongoDBChatMessageHistory(URL, it, DATABASE, history_size=2) for it in "ab")
    for history in (mine, mine, other, other):
        history.add_user_message("hello")
    return len(mine.messages), 2


def mongo_191() -> tuple[object, object]:
    from langgraph.checkpoint.mongodb import MongoDBSaver
    from on_lg import graph

    with MongoDBSaver.from_conn_string(URL, DATABASE) as saver:
        app = graph(saver, "hello")
        app.invoke({"said": ""}, {"configurable": {"thread_id": "t", "user_id": "u7"}})
        return app.get_state({"configurable": {"thread_id": "t"}}).metadata.get("user_id"), "u7"
