projectId: sync
roles:
  - roleName: rbs_anonymous_user
    permissions:
      sends: ["rbs.core.request.*", "acme.*"]
      receives: ["acme.*"]
  - roleName: single
    permissions:
      sends: ["rbs.core.request.*_DOCUMENT"]
  - roleName: reader
    permissions:
      sends: [rbs.core.request.DOCUMENT]
indexes:
  - {collection: "/open/{id}/items", fields: [n], across: true}
rateLimit:
  whiteList: [127.0.0.1]
documentSchemas:
  - {path: "/open/{id}/stock/{item}", schema: {properties: {n: {minimum: 0}}}}
accessDefinitions:
  - path: /open/{rest=**}
    pathRules: [{output: {read: true, write: true}, rules: []}]
  - path: /teams/{team}/members/{userId}
    pathRules: [{output: {read: true, write: true}, rules: []}]
  - path: /teams/{team}/cards/{rest=**}
    lookups: {me: "/teams/{team}/members/{$.context.userId}"}
    pathRules: [{output: {read: true, write: true}, rules: [{lookup.me: {EX: true}}]}]
  - path: /users/{userId}/{rest=**}
    pathRules: [{output: {read: true, write: true}, rules: [{path.userId: {EQ: $.context.userId}}]}]
