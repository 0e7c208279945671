projectId: sync-limited
roles:
  - roleName: rbs_anonymous_user
    permissions: {sends: ["rbs.core.request.*"]}
rateLimit:
  rateLimitOptions: [{action: rbs.core.request.PUT_DOCUMENT, duration: 1000, max: 2, by: user}]
accessDefinitions:
  - path: /open/{rest=**}
    pathRules: [{output: {read: true, write: true}, rules: []}]
