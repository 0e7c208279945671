id: acme.cart
secretKey: $PARAM(CartSecret)
actions: {receives: [acme.cart.*, acme.order.event.PAID, rbs.core.event.ACCOUNT_CREATED]}
schedules: [{id: nightly, cron: 0 0 * * *, action: acme.cart.event.SWEEP}]
schemaList:
  - actions: [acme.cart.request.ADD]
    description: Adds an item.
    input: {required: [sku], properties: {sku: {type: string}}}
    output: {required: [total], properties: {total: {type: number}}}
  - actions: [acme.cart.request.A*]
    input: {properties: {cartId: {type: string}}}
  - actions: [acme.cart.event.SWEEP]
---
id: acme.log
secretKey: $PARAM(LogSecret)
actions: {receives: [acme.log.*]}
---
id: acme.absent
secretKey: $PARAM(AbsentSecret)
actions: {receives: [acme.absent.request.CALL]}
