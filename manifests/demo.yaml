# yaml-language-server: $schema=../schemas/template.json
projectId: demo
alias: Demo
readmeMd: Each user keeps notes of their own, and can reach nothing else.

# Anyone may sign up with a username and a password, or with a mailed code, which `make run` prints.
accounts:
  roleNames: [user]
  signUp: true
  usernames: true
  deleteWithAccount: ["/users/{userId}"]

roles:
  - roleName: user
    permissions: &notes
      sends:
        - rbs.core.request.PUT_DOCUMENT
        - rbs.core.request.DOCUMENT
        - rbs.core.request.CONSISTENT_DOCUMENT
        - rbs.core.get.DOCUMENT
        - rbs.core.request.LIST_DOCUMENTS
        - rbs.core.request.QUERY_DOCUMENTS
        - rbs.core.request.COUNT_DOCUMENTS
        - rbs.core.request.DELETE_DOCUMENT
        - rbs.core.request.USER_CONNECT_TO_SOCKET
        - rbs.core.request.WATCH
  # A visitor may keep notes too, and still has them after signing up.
  - roleName: rbs_anonymous_user
    permissions: *notes

accessDefinitions:
  - path: /users/{userId}/notes/{rest=**}
    pathRules:
      - output: {read: true, write: true}
        rules:
          - path.userId: {EQ: $.context.userId}

rateLimit:
  rateLimitOptions:
    - {action: rbs.core.request.ANONYMOUS_AUTH, duration: 60000, max: 60}
    - {action: "*", duration: 1000, max: 200}

# `rbs-core check manifests` runs these.
ruleTests:
  - {caller: {userId: ada, roles: [user]}, operation: write, path: /users/ada/notes/1, expect: allow}
  - {caller: {userId: ada, anonymous: true}, operation: list, path: /users/ada/notes, expect: allow}
  - {caller: {userId: bob, roles: [user]}, operation: read, path: /users/ada/notes/1, expect: deny}
  - {caller: {userId: ada, roles: [user]}, operation: write, path: /users/ada, expect: deny}
  - {caller: {}, operation: read, path: /users/ada/notes/1, expect: deny}
