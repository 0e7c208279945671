projectId: app
accounts:
  roleNames: [user]
  signUp: true
  usernames: true
  deleteWithAccount: ["/users/{userId}"]
rateLimit:
  rateLimitOptions:
    - {action: test.shop.request.BRIEFLY_LIMITED, duration: 1000, max: 1, by: user}
    - {action: test.shop.request.LIMITED, duration: 600000, max: 1, by: user}
roles:
  - roleName: user
    permissions: &permissions
      sends: ["rbs.core.request.*", "rbs.core.get.*", "test.shop.request.*", "test.shop.get.*", test.shop.event.ORDERED]
  - roleName: rbs_anonymous_user
    permissions: *permissions
  - roleName: editor
services:
  - serviceId: test.shop
  - serviceId: test.audit
files:
  - {path: "/users/{userId}/files/{id}", maxBytes: 3000000, thumbnails: [2x2]}
  - {path: "/public/{id}"}
indexes:
  - {collection: "/users/{userId}/notes", search: [text]}
accessDefinitions:
  - path: /users/{userId}/{rest=**}
    pathRules:
      - output: {read: true, write: true}
        rules: [{path.userId: {EQ: $.context.userId}}]
  - path: /public/{id}
    pathRules:
      - output: {read: true, write: true}
        rules: []
