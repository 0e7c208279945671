# All of the chat's backend but the digest. README.md explains the design.
projectId: chat
alias: Team chat
readmeMd: Organisations with members, channels and messages, under `/orgs`.

accounts:
  roleNames: [person]
  signUp: true
  mail: {from: "Huddle <hello@chat.example>", subject: Your code for Huddle, text: "Your code is {code}."}
  # Names and emails are only in memberships, so the messages that stay behind name nobody.
  deleteWithAccount: ["/users/{userId}", "/orgs/{orgId}/members/{userId}"]

roles:
  - roleName: person
    permissions:
      sends:
        - rbs.core.request.DOCUMENT
        - rbs.core.request.QUERY_DOCUMENTS
        - rbs.core.request.PUT_DOCUMENT
        - rbs.core.request.DELETE_DOCUMENT
        - rbs.core.request.WRITE_BATCH
        - rbs.core.request.PUT_FILE
        - rbs.core.request.FILE_URL
        - rbs.core.get.FILE
        - rbs.core.request.USER_CONNECT_TO_SOCKET
        - rbs.core.request.WATCH

services:
  - serviceId: chat.digest

files:
  - {path: "/orgs/{orgId}/channels/{channelId}/messages/{messageId}", maxBytes: 26214400, thumbnails: [640x400]}

# An order by createdAt alone needs no entry. The digest counts messages between two times, which does.
indexes:
  - {collection: /orgs, fields: [owner]}
  - {collection: "/orgs/{orgId}/invitees/{email}/invitations", fields: [email], across: true}
  - {collection: "/orgs/{orgId}/channels/{channelId}/messages", fields: [createdAt]}
  - {collection: "/orgs/{orgId}/channels/{channelId}/messages", search: [text], across: true}
  - collection: /orgs/{orgId}/channels/{channelId}/messages/{messageId}/reactions
    fields: [org, channel, createdAt]
    across: true

rateLimit:
  rateLimitOptions:
    - {action: rbs.core.request.PUT_FILE, duration: 60000, max: 30, by: user}
    - {action: "*", duration: 10000, max: 500, by: user}

# What no definition grants is denied.
accessDefinitions:
  # A person's list of organisations, and how far they have read. Nothing here gives them any right.
  - path: /users/{userId}/orgs/{orgId}
    pathRules: &only-its-user
      - output: {read: true, write: true}
        rules: [{path.userId: {EQ: $.context.userId}}]
  - path: /users/{userId}/orgs/{orgId}/bookmarks/{channelId}
    pathRules: *only-its-user

  # An organisation names its one owner, so it can never have none.
  - path: /orgs/{orgId}
    lookups: &me
      me: /orgs/{orgId}/members/{$.context.userId}
    pathRules:
      - output: {read: true}
        rules:
          - &is-member {lookup.me.role: {IN: [admin, member]}}
          - old.owner: {EQ: $.context.userId}
          - &is-digest {context.caller: {EQ: service}, context.tokenPayload.identity: {EQ: chat.digest}}
      - output: {create: true, fields: [name, owner]}
        rules: [{new.owner: {EQ: $.context.userId}}]
      - output: {update: true, fields: [closed]}
        rules: [{old.owner: {EQ: $.context.userId}, new.closed: {EQ: true}}]
      # The admins whose invitations count. Rules cannot look up a sender's role, so this list stands in for it.
      - output: {update: true, fields: [inviters]}
        rules: [&is-admin {lookup.me.role: {EQ: admin}}]
      # Handing over takes two steps: the owner names an heir, who takes it only while they are an admin.
      - output: {update: true, fields: [heir]}
        rules: [{old.owner: {EQ: $.context.userId}}]
      - output: {update: true, fields: [owner, heir]}
        rules:
          - old.heir: {EQ: $.context.userId}
            lookup.me.role: {EQ: admin}
            new.owner: {EQ: $.context.userId}
            new.heir: {EX: false}

  # The owner closes an organisation, and then deletes all of it. A delete that was cut short can be repeated.
  - path: /orgs/{orgId}/{rest=**}
    lookups:
      org: /orgs/{orgId}
    pathRules:
      - output: {delete: true}
        rules: [{lookup.org.owner: {EQ: $.context.userId}, lookup.org.closed: {EQ: true}}]

  # An invitation is for an email that its holder has proved, so there is no secret to guess or pass on.
  # The email is in its collection's path, so that its holder can watch that across all organisations with no lookup.
  - path: /orgs/{orgId}/invitees/{email}/invitations/{invitationId}
    lookups:
      <<: *me
      org: /orgs/{orgId}
    pathRules:
      - output: {read: true, delete: true}
        rules:
          - *is-admin
          - path.email: {EQ: $.context.tokenPayload.claims.email}
      - output: {create: true, expire: true, fields: [email, orgName, invitedBy, sentAt]}
        all: true
        rules:
          - *is-admin
          - old: {EX: false}
            path.invitationId: {EQ: open}
            lookup.org.inviters: {CONTAINS: $.context.userId}
            new.email: {EQ: $.path.email}
            new.orgName: {EQ: $.lookup.org.name}
            new.invitedBy: {EQ: $.context.userId}
            new.sentAt: {WITHIN: 86400000}
      # The first account that accepts it uses it up. It counts only while its sender is an admin.
      - output: {update: true, fields: [acceptedBy]}
        rules:
          - path.email: {EQ: $.context.tokenPayload.claims.email}
            old.acceptedBy: {EX: false}
            old.invitedBy: {NE: $.context.userId, IN: $.lookup.org.inviters}
            new.acceptedBy: {EQ: $.context.userId}

  # Nobody deletes a membership. It stays as `removed`, and remembers which invitation it has used.
  - path: /orgs/{orgId}/members/{userId}
    lookups:
      <<: *me
      org: /orgs/{orgId}
      invitation: /orgs/{orgId}/invitees/{$.context.tokenPayload.claims.email}/invitations/open
    pathRules:
      - output: {read: true}
        rules: [*is-member]
      # The founder joins.
      - output: {create: true}
        rules:
          - path.userId: {EQ: $.context.userId}
            lookup.org.owner: {EQ: $.context.userId}
            new.role: {EQ: admin}
            new.email: {EQ: $.context.tokenPayload.claims.email}
      # The invited join.
      - output: {create: true}
        rules:
          - &is-invited
            path.userId: {EQ: $.context.userId}
            lookup.invitation.acceptedBy: {EQ: $.context.userId}
            new.role: {EQ: member}
            new.email: {EQ: $.context.tokenPayload.claims.email}
            new.invitedAt: {EQ: $.lookup.invitation.sentAt}
      # The removed come back, but only with a later invitation than their last.
      - output: {update: true}
        all: true
        rules:
          - *is-invited
          - {old.role: {EQ: removed}, new.invitedAt: {GT: $.old.invitedAt}}
      - output: {update: true, fields: [name]}
        all: true
        rules: [*is-member, {path.userId: {EQ: $.context.userId}}]
      # Nobody stops being an admin while their invitations count.
      - output: {update: false}
        rules: [{new.role: {IN: [member, removed]}, lookup.org.inviters: {CONTAINS: $.path.userId}, old.role: {EQ: admin}}]
      - output: {update: true, fields: [role]}
        rules:
          # The owner changes the role of any other member.
          - lookup.org.owner: {EQ: $.context.userId}
            path.userId: {NE: $.context.userId}
            old.role: {NE: removed}
          # An admin removes a plain member.
          - {lookup.me.role: {EQ: admin}, old.role: {EQ: member}, new.role: {EQ: removed}}
          # Anyone but the owner leaves.
          - path.userId: {EQ: $.context.userId}
            lookup.org.owner: {NE: $.context.userId}
            new.role: {EQ: removed}

  # One document for each open tab, which goes when the tab's socket closes.
  - path: /orgs/{orgId}/tabs/{tabId}
    lookups: *me
    pathRules:
      - output: {read: true}
        rules: [*is-member]
      - output: {create: true, update: true, expire: true}
        all: true
        rules: [*is-member, {path.tabId: {STARTS_WITH: $.context.userId}, new.user: {EQ: $.context.userId}}]
      - output: {delete: true}
        rules: [{path.tabId: {STARTS_WITH: $.context.userId}}]

  - path: /orgs/{orgId}/channels/{channelId}
    lookups: *me
    pathRules:
      - output: {read: true}
        rules: [*is-member, *is-digest]
      - output: {create: true}
        rules: [*is-member]

  # An attachment is its message's file. An edit cannot swap it, since that rule has no `file: true`.
  - path: /orgs/{orgId}/channels/{channelId}/messages/{messageId}
    lookups:
      <<: *me
      channel: /orgs/{orgId}/channels/{channelId}
    pathRules:
      - output: {read: true}
        rules: [*is-member, *is-digest]
      - output: {create: true}
        all: true
        rules: [*is-member, {lookup.channel: {EX: true}, new.author: {EQ: $.context.userId}}]
      - output: {update: true, fields: [text]}
        all: true
        rules: [*is-member, {old.author: {EQ: $.context.userId}, old.createdAt: {WITHIN: 900000}}]
      - output: {delete: true}
        rules:
          - *is-admin
          - {<<: *is-member, old.author: {EQ: $.context.userId}}

  # Each person's reactions to a message are a document with their id as its name.
  - path: /orgs/{orgId}/channels/{channelId}/messages/{messageId}/reactions/{userId}
    lookups: *me
    pathRules:
      - output: {read: true}
        rules: [*is-member]
  # Writing is apart from reading, because a watch over many messages may not look up each one.
  - path: /orgs/{orgId}/channels/{channelId}/messages/{messageId}/reactions/{userId}
    lookups:
      <<: *me
      message: /orgs/{orgId}/channels/{channelId}/messages/{messageId}
    pathRules:
      - output: {create: true, update: true}
        all: true
        rules:
          - *is-member
          - path.userId: {EQ: $.context.userId}
            lookup.message: {EX: true}
            new.org: {EQ: $.path.orgId}
            new.channel: {EQ: $.path.channelId}
      # Whoever may delete a message deletes its reactions with it.
      - output: {delete: true}
        rules:
          - *is-admin
          - {<<: *is-member, lookup.message.author: {EQ: $.context.userId}}

  - path: /orgs/{orgId}/digests/{digestId}
    lookups: *me
    pathRules:
      - output: {read: true}
        rules: [*is-member, *is-digest]
      - output: {create: true}
        rules: [*is-digest]

# `npm run types` turns these into src/rbs-types.ts.
documentSchemas:
  - path: /users/{userId}/orgs/{orgId}
    schema: {title: OrgLink, type: object, additionalProperties: false}
  - path: /users/{userId}/orgs/{orgId}/bookmarks/{channelId}
    schema:
      title: Bookmark
      required: [readUntil]
      additionalProperties: false
      properties:
        readUntil: &time {type: string, maxLength: 40}
  - path: /orgs/{orgId}
    schema:
      title: Org
      required: [name, owner]
      additionalProperties: false
      properties:
        name: &name {type: string, maxLength: 60, pattern: '\S'}
        owner: &user-id {type: string, maxLength: 100}
        heir: *user-id
        inviters: {type: array, items: *user-id, maxItems: 1000}
        closed: {type: boolean}
  - path: /orgs/{orgId}/invitees/{email}/invitations/{invitationId}
    schema:
      title: Invitation
      required: [email, orgName, invitedBy, sentAt]
      additionalProperties: false
      properties:
        email: &email {type: string, maxLength: 254}
        orgName: *name
        invitedBy: *user-id
        sentAt: *time
        acceptedBy: *user-id
  - path: /orgs/{orgId}/members/{userId}
    schema:
      title: Member
      required: [name, email, role, invitedAt]
      additionalProperties: false
      properties:
        name: *name
        email: *email
        role: {enum: [admin, member, removed]}
        invitedAt: *time
  - path: /orgs/{orgId}/tabs/{tabId}
    schema:
      title: Tab
      required: [user]
      additionalProperties: false
      properties:
        user: *user-id
  - path: /orgs/{orgId}/channels/{channelId}
    schema:
      title: Channel
      required: [topic]
      additionalProperties: false
      properties:
        topic: {type: string, maxLength: 200}
  - path: /orgs/{orgId}/channels/{channelId}/messages/{messageId}
    schema:
      title: Message
      required: [author, text]
      additionalProperties: false
      properties:
        author: *user-id
        text: {type: string, maxLength: 4000}
  - path: /orgs/{orgId}/channels/{channelId}/messages/{messageId}/reactions/{userId}
    schema:
      title: Reaction
      required: [org, channel, emojis]
      additionalProperties: false
      properties:
        org: {type: string}
        channel: {type: string}
        emojis: {type: array, uniqueItems: true, items: {enum: [👍, ❤️, 😂, 🎉, 👀, ✅]}}
  - path: /orgs/{orgId}/digests/{digestId}
    schema:
      title: Digest
      required: [until, channels]
      additionalProperties: false
      properties:
        until: *time
        channels:
          type: array
          items:
            required: [id, messages, authors]
            additionalProperties: false
            properties:
              id: {type: string}
              messages: {type: integer}
              authors: {type: array, items: {type: string}}

# `rbs-core check` runs these, and so does every start. Ada owns Acme, Bob is an admin, Cy and Di are members,
# Rex was removed but has kept his invitation, Ivy is invited, and Sam is a stranger.
x-callers:
  - &ada {userId: ada, roles: [person], claims: {email: ada@example.com}}
  - &bob {userId: bob, roles: [person], claims: {email: bob@example.com}}
  - &cy {userId: cy, roles: [person], claims: {email: cy@example.com}}
  - &rex {userId: rex, roles: [person], claims: {email: rex@example.com}}
  - &ivy {userId: ivy, roles: [person], claims: {email: ivy@example.com}}
  - &sam {userId: sam, roles: [person], claims: {email: sam@example.com}}
  - &digest {serviceId: chat.digest}
x-acme: &acme
  /orgs/acme: {name: Acme, owner: ada, inviters: [ada]}
  /orgs/acme/members/ada: {role: admin}
  /orgs/acme/members/bob: {role: admin}
  /orgs/acme/members/cy: {role: member}
  /orgs/acme/members/di: {role: member}
  /orgs/acme/members/rex: {role: removed, invitedAt: "2026-01-01T00:00:00Z"}
  /orgs/acme/invitees/rex@example.com/invitations/open: {invitedBy: ada, sentAt: "2026-01-01T00:00:00Z", acceptedBy: rex}
  /orgs/acme/invitees/ivy@example.com/invitations/open: {invitedBy: ada, sentAt: "2026-01-01T00:00:00Z"}
  /orgs/acme/channels/general: {topic: ""}
  /orgs/acme/channels/general/messages/new: {author: cy, text: Hello, createdAt: -840000}
  /orgs/acme/channels/general/messages/old: {author: cy, text: Hello, createdAt: -960000}
  /orgs/acme/channels/general/messages/rexs: {author: rex, text: Bye}

ruleTests:
  - name: A member writes a message
    caller: *cy
    operation: create
    path: /orgs/acme/channels/general/messages/m
    data: {author: cy, text: Hi}
    documents: *acme
    expect: allow
  - name: Nobody writes in another's name
    caller: *ada
    operation: create
    path: /orgs/acme/channels/general/messages/m
    data: {author: cy, text: Hi}
    documents: *acme
    expect: deny
  - name: An author edits after 14 minutes
    caller: *cy
    operation: update
    path: /orgs/acme/channels/general/messages/new
    data: {text: Hi}
    documents: *acme
    expect: allow
  - name: An author cannot edit after 16 minutes
    caller: *cy
    operation: update
    path: /orgs/acme/channels/general/messages/old
    data: {text: Hi}
    documents: *acme
    expect: deny
  - name: An author cannot pass a message off as another's
    caller: *cy
    operation: update
    path: /orgs/acme/channels/general/messages/new
    data: {author: ada}
    documents: *acme
    expect: deny
  - name: Not even the owner edits another's message
    caller: *ada
    operation: update
    path: /orgs/acme/channels/general/messages/new
    data: {text: Hi}
    documents: *acme
    expect: deny
  - name: An edit cannot swap the attachment
    caller: *cy
    operation: update
    path: /orgs/acme/channels/general/messages/new
    file: {contentType: image/png}
    documents: *acme
    expect: deny
  - name: An admin deletes any message
    caller: *bob
    operation: delete
    path: /orgs/acme/channels/general/messages/old
    documents: *acme
    expect: allow
  - name: A member cannot delete another's message
    caller: *cy
    operation: delete
    path: /orgs/acme/channels/general/messages/rexs
    documents: *acme
    expect: deny
  - name: A member reacts
    caller: *cy
    operation: create
    path: /orgs/acme/channels/general/messages/old/reactions/cy
    data: {org: acme, channel: general, emojis: [👍]}
    documents: *acme
    expect: allow
  - name: Nobody reacts in another's name
    caller: *ada
    operation: create
    path: /orgs/acme/channels/general/messages/old/reactions/cy
    data: {org: acme, channel: general, emojis: [👍]}
    documents: *acme
    expect: deny
  - name: Nobody appears online as another
    caller: *cy
    operation: expire
    path: /orgs/acme/tabs/cy-1
    data: {user: ada}
    documents: *acme
    expect: deny
  - name: A stranger reads no message
    caller: *sam
    operation: list
    path: /orgs/acme/channels/general/messages
    documents: *acme
    expect: deny
  - name: A stranger cannot take over an organisation
    caller: *sam
    operation: write
    path: /orgs/acme
    data: {name: Acme, owner: sam}
    documents: *acme
    expect: deny
  - name: Nobody reads another's bookmarks
    caller: *ada
    operation: list
    path: /users/cy/orgs/acme/bookmarks
    documents: *acme
    expect: deny
  - name: A member cannot invite
    caller: *cy
    operation: create
    path: /orgs/acme/invitees/sam@example.com/invitations/open
    data: {email: sam@example.com, orgName: Acme, invitedBy: cy}
    documents: *acme
    expect: deny
  - name: The invited accepts
    caller: *ivy
    operation: update
    path: /orgs/acme/invitees/ivy@example.com/invitations/open
    data: {acceptedBy: ivy}
    documents: *acme
    expect: allow
  - name: Nobody accepts another's invitation
    caller: *sam
    operation: update
    path: /orgs/acme/invitees/ivy@example.com/invitations/open
    data: {acceptedBy: sam}
    documents: *acme
    expect: deny
  - name: A new account with the same email cannot accept again
    caller: {<<: *rex, userId: rex2}
    operation: update
    path: /orgs/acme/invitees/rex@example.com/invitations/open
    data: {acceptedBy: rex2}
    documents: *acme
    expect: deny
  - name: An admin cannot keep an invitation of his own for later
    caller: *bob
    operation: update
    path: /orgs/acme/invitees/bob@example.com/invitations/open
    data: {acceptedBy: bob}
    documents:
      <<: *acme
      /orgs/acme: {name: Acme, owner: ada, inviters: [bob]}
      /orgs/acme/invitees/bob@example.com/invitations/open: {invitedBy: bob}
    expect: deny
  - name: An invitation is void once its sender is off the list of inviters
    caller: *ivy
    operation: update
    path: /orgs/acme/invitees/ivy@example.com/invitations/open
    data: {acceptedBy: ivy}
    documents:
      <<: *acme
      /orgs/acme: {name: Acme, owner: ada, inviters: [bob]}
    expect: deny
  - name: An admin is not demoted while he is on that list
    caller: *ada
    operation: update
    path: /orgs/acme/members/bob
    data: {role: member}
    documents: &bob-has-invited
      <<: *acme
      /orgs/acme: {name: Acme, owner: ada, inviters: [bob]}
    expect: deny
  - name: An admin cannot leave while he is on that list
    caller: *bob
    operation: update
    path: /orgs/acme/members/bob
    data: {role: removed}
    documents: *bob-has-invited
    expect: deny
  - name: Once off it, he is demoted
    caller: *ada
    operation: update
    path: /orgs/acme/members/bob
    data: {role: member}
    documents: *acme
    expect: allow
  - name: A member cannot put himself on that list
    caller: *cy
    operation: update
    path: /orgs/acme
    data: {inviters: [cy]}
    documents: *acme
    expect: deny
  - name: Nobody lists another's invitations
    caller: *sam
    operation: list
    path: /orgs/acme/invitees/ivy@example.com/invitations
    documents: *acme
    expect: deny
  - name: Having accepted, she joins
    caller: *ivy
    operation: create
    path: /orgs/acme/members/ivy
    data: {role: member, email: ivy@example.com, invitedAt: "2026-01-01T00:00:00Z"}
    documents:
      <<: *acme
      /orgs/acme/invitees/ivy@example.com/invitations/open: {sentAt: "2026-01-01T00:00:00Z", acceptedBy: ivy}
    expect: allow
  - name: She cannot join as an admin
    caller: *ivy
    operation: create
    path: /orgs/acme/members/ivy
    data: {role: admin, email: ivy@example.com, invitedAt: "2026-01-01T00:00:00Z"}
    documents:
      <<: *acme
      /orgs/acme/invitees/ivy@example.com/invitations/open: {sentAt: "2026-01-01T00:00:00Z", acceptedBy: ivy}
    expect: deny
  - name: Nobody joins uninvited
    caller: *sam
    operation: create
    path: /orgs/acme/members/sam
    data: {role: member, email: sam@example.com, invitedAt: "2026-01-01T00:00:00Z"}
    documents: *acme
    expect: deny
  - name: The owner promotes a member
    caller: *ada
    operation: update
    path: /orgs/acme/members/cy
    data: {role: admin}
    documents: *acme
    expect: allow
  - name: A member cannot promote himself
    caller: *cy
    operation: update
    path: /orgs/acme/members/cy
    data: {role: admin}
    documents: *acme
    expect: deny
  - name: An admin cannot promote anyone
    caller: *bob
    operation: update
    path: /orgs/acme/members/cy
    data: {role: admin}
    documents: *acme
    expect: deny
  - name: An admin removes a member
    caller: *bob
    operation: update
    path: /orgs/acme/members/cy
    data: {role: removed}
    documents: *acme
    expect: allow
  - name: An admin cannot remove the owner
    caller: *bob
    operation: update
    path: /orgs/acme/members/ada
    data: {role: removed}
    documents: *acme
    expect: deny
  - name: A member cannot remove another
    caller: *cy
    operation: update
    path: /orgs/acme/members/di
    data: {role: removed}
    documents: *acme
    expect: deny
  - name: A member leaves
    caller: *cy
    operation: update
    path: /orgs/acme/members/cy
    data: {role: removed}
    documents: *acme
    expect: allow
  - name: The owner cannot leave
    caller: *ada
    operation: update
    path: /orgs/acme/members/ada
    data: {role: removed}
    documents: *acme
    expect: deny
  - name: An admin cannot make himself the owner
    caller: *bob
    operation: update
    path: /orgs/acme
    data: {owner: bob}
    documents: *acme
    expect: deny
  - name: The heir takes over
    caller: *bob
    operation: update
    path: /orgs/acme
    data: {owner: bob, heir: null}
    documents:
      <<: *acme
      /orgs/acme: {name: Acme, owner: ada, heir: bob}
    expect: allow
  - name: An heir who was removed cannot take over
    caller: *rex
    operation: update
    path: /orgs/acme
    data: {owner: rex, heir: null}
    documents:
      <<: *acme
      /orgs/acme: {name: Acme, owner: ada, heir: rex}
    expect: deny
  - name: An admin cannot close the organisation
    caller: *bob
    operation: update
    path: /orgs/acme
    data: {closed: true}
    documents: *acme
    expect: deny
  - name: A removed member reads no message
    caller: *rex
    operation: list
    path: /orgs/acme/channels/general/messages
    documents: *acme
    expect: deny
  - name: A removed member downloads no attachment
    caller: *rex
    operation: read
    path: /orgs/acme/channels/general/messages/rexs
    file: {}
    documents: *acme
    expect: deny
  - name: A removed member sees no members
    caller: *rex
    operation: list
    path: /orgs/acme/members
    documents: *acme
    expect: deny
  - name: A removed member cannot write
    caller: *rex
    operation: create
    path: /orgs/acme/channels/general/messages/m
    data: {author: rex, text: Hi}
    documents: *acme
    expect: deny
  - name: A removed member cannot edit
    caller: *rex
    operation: update
    path: /orgs/acme/channels/general/messages/rexs
    data: {text: Hi}
    documents: *acme
    expect: deny
  - name: A removed member cannot erase his removal
    caller: *rex
    operation: delete
    path: /orgs/acme/members/rex
    documents: *acme
    expect: deny
  - name: A removed member cannot use his invitation again
    caller: *rex
    operation: update
    path: /orgs/acme/members/rex
    data: {role: member, email: rex@example.com, invitedAt: "2026-01-01T00:00:00Z"}
    documents: *acme
    expect: deny
  - name: A removed member comes back with a later invitation
    caller: *rex
    operation: update
    path: /orgs/acme/members/rex
    data: {role: member, email: rex@example.com, invitedAt: "2026-02-01T00:00:00Z"}
    documents:
      <<: *acme
      /orgs/acme/invitees/rex@example.com/invitations/open: {sentAt: "2026-02-01T00:00:00Z", acceptedBy: rex}
    expect: allow
  - name: The digest writes a digest
    caller: *digest
    operation: create
    path: /orgs/acme/digests/d
    documents: *acme
    expect: allow
  - name: The digest cannot write a message
    caller: *digest
    operation: create
    path: /orgs/acme/channels/general/messages/m
    data: {author: cy, text: Hi}
    documents: *acme
    expect: deny
  - name: No person writes a digest
    caller: *ada
    operation: create
    path: /orgs/acme/digests/d
    documents: *acme
    expect: deny
