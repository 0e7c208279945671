projectId: typed
environments:
  pinned: {required: [pinnedAt], properties: {pinnedAt: {type: string}, by: {const: $PARAM(Region)}}}
services: [{serviceId: acme.cart}, {serviceId: acme.log, parameters: {key: $PARAM(LogKey)}}]
files: [{path: "/avatars/{id}"}]
indexes: [{collection: "/orgs/{org}/tickets", fields: [state]}]
documents: [{path: /config/main}]
accessDefinitions:
  - {path: "/users/{userId}/{rest=**}", pathRules: [{output: {read: true}, rules: []}]}
  - {path: "/scratch/{rest=**}", pathRules: [{output: {read: true}, rules: []}]}
  - {path: "/{collection}/{id}", pathRules: [{output: {read: true}, rules: []}]}
documentSchemas:
  - path: /users/{userId}/notes/{id}
    schema:
      title: Note
      description: "Ends a comment */ export const injected = 1; /*\n@ts-nocheck"
      required: [title]
      properties:
        title: {type: string, description: "What `${it}` is about."}
        state: {enum: [open, "do\"ne\u2028", 3, null]}
        region: {const: '$PARAM(Region, "eu")'}
        due: {type: [string, "null"], deprecated: true}
        at: {type: array, items: [{type: number}, {type: number}], minItems: 2, additionalItems: false}
        likes: {type: object, additionalProperties: {type: boolean}}
        sizes: {properties: {unit: {type: string}}, patternProperties: {"^w": {type: number}}}
        free: {type: object}
        tree: {$ref: "#/$defs/tree"}
        parent: {$ref: "#"}
        "odd \"key\"\n": {type: integer}
        never: false
      $defs:
        tree: {required: [label], properties: {label: {type: string}, children: {items: {$ref: "#/$defs/tree"}}}}
  - path: /users/{userId}/notes/pinned
    schema: $ENV(pinned)
  - path: /users/{userId}/settings/{id}
    schema: {}
  - path: /users/{userId}/{collection}/{id}
    schema: {type: object, maxProperties: 50}
  - path: /loose/{id}
    schema: {allOf: [{not: {required: [secret]}}]}
  - path: /shapes/{id}
    schema:
      type: object
      oneOf:
        - {required: [kind, radius], properties: {kind: {const: circle}, radius: {type: number}}}
        - {required: [kind, side], properties: {kind: {const: square}, side: {type: number}}}
  - path: /people/{id}
    schema:
      $schema: https://json-schema.org/draft/2020-12/schema
      allOf: [{$ref: "#/$defs/tree"}, {type: object, required: [name]}]
      properties:
        email: {type: string}
        phone: {type: string}
        path: {prefixItems: [{type: string}], items: {type: number}}
      anyOf: [{required: [email]}, {required: [phone]}]
      if: {required: [phone]}
      then: {properties: {country: {type: string}}}
      $defs:
        tree: {properties: {name: {type: string}}}
