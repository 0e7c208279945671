projectId: hooks
roles:
  - roleName: rbs_anonymous_user
    permissions: {sends: ["rbs.core.request.*", "rbs.core.get.*"]}
files: [{path: "/users/{userId}/files/{id}"}]
accessDefinitions:
  - path: /users/{userId}/{rest=**}
    pathRules:
      - output: {read: true, write: true}
        rules: [{path.userId: {EQ: $.context.userId}}]
