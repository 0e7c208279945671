projectId: app
accounts:
  roleNames: [user]
  signUp: true
  usernames: true
  deleteWithAccount: ["/users/{userId}"]
rateLimit:
  whiteList: [127.0.0.1]
roles:
  - roleName: user
    permissions: &permissions
      sends: ["rbs.core.request.*", "rbs.core.get.*"]
  - roleName: rbs_anonymous_user
    permissions: *permissions
accessDefinitions:
  - path: /users/{userId}/{rest=**}
    pathRules:
      - output: {read: true, write: true}
        rules: [{path.userId: {EQ: $.context.userId}}]
