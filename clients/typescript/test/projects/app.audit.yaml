id: test.audit
secretKey: a key for the tests alone
lifeCycleEvents: false
actions: {receives: [test.shop.request.BOTH]}
