# Generated from the service's code by `rbs-core manifests`. Edits here are lost.
id: chat.digest
secretKey: $PARAM(CHAT_DIGEST_SECRET)
actions:
  sends:
    - rbs.core.request.COUNT_DOCUMENTS
    - rbs.core.request.PUT_DOCUMENT
    - rbs.core.request.QUERY_DOCUMENTS
  receives: []
lifeCycleEvents: false
schedules:
  - id: DIGEST
    cron: 0 8 * * *
    timeZone: UTC
    action: chat.digest.event.DIGEST
schemaList: []
