from rbs_core.sdk import Service, discover

service = Service(
    "chat.digest",
    discover(__name__),
    sends=["rbs.core.request.QUERY_DOCUMENTS", "rbs.core.request.COUNT_DOCUMENTS", "rbs.core.request.PUT_DOCUMENT"],
)
