id: test.shop
secretKey: a key for the tests alone
lifeCycleEvents: false
actions: {receives: ["test.shop.*"]}
