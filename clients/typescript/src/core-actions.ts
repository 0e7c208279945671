// Written by `make schemas` from the server's declarations. Change those, and not this file.
// biome-ignore-all format: it is generated.

/** Each action's payload and response. */
export type CoreActions = {
  /** Reads a document with a GET, or a copy of it that is no older than cacheTtlInSeconds. */
  "rbs.core.get.DOCUMENT": { input: GetDocument; output: StoredDocument };
  /** Answers a new secret for an authenticator app. Signing in stays as it is until CONFIRM_OTP. */
  "rbs.core.request.BEGIN_OTP": { input: BeginOtp; output: OtpSecret };
  /** Cancels the event that the caller scheduled under a key, if it still waits. */
  "rbs.core.request.CANCEL_EVENT": { input: CancelEvent; output: Cancellation };
  /** Makes SIGN_IN need the app's code, and answers recovery codes. An earlier app and its codes stop working. */
  "rbs.core.request.CONFIRM_OTP": { input: ConfirmOtp; output: RecoveryCodes };
  /** Reads a document, and misses no acknowledged write even during a failover. */
  "rbs.core.request.CONSISTENT_DOCUMENT": { input: ReadDocument; output: StoredDocument };
  /** Answers the exact count, sums and groups of the documents that the same query would give the caller. */
  "rbs.core.request.COUNT_DOCUMENTS": { input: CountDocuments; output: DocumentCount };
  /** Drops the cached gets whose action matches a pattern: users' (U2S), services' (S2S) or both. */
  "rbs.core.request.CREATE_INVALIDATION": { input: CreateInvalidation; output: Invalidation };
  /**
   * Deletes an account and ends its logins. The documents of deleteWithAccount go soon after.
   *
   * It also succeeds if there is no such account, and then does nothing.
   */
  "rbs.core.request.DELETE_ACCOUNT": { input: DeleteAccount; output: null };
  /** Deletes all that is beneath a collection, at any depth. */
  "rbs.core.request.DELETE_COLLECTION": { input: DeleteCollection; output: null };
  /** Deletes a document, and with recursive all that is beneath it. It also succeeds if there is no such document. */
  "rbs.core.request.DELETE_DOCUMENT": { input: DeleteDocument; output: null };
  /** Deletes the caller's account and ends its logins. The documents of deleteWithAccount go soon after. */
  "rbs.core.request.DELETE_MY_ACCOUNT": { input: DeleteMyAccount; output: null };
  /** Reads a document. */
  "rbs.core.request.DOCUMENT": { input: ReadDocument; output: StoredDocument };
  /** Answers a custom token for the user of an identity provider's ID token. */
  "rbs.core.request.EXCHANGE_ID_TOKEN": { input: ExchangeIdToken; output: CustomToken };
  /**
   * Gives a URL at which a document's file opens with no token, as an <img> needs.
   *
   * It works while the document has this very file, the caller may read it, and the caller's login lasts.
   */
  "rbs.core.request.FILE_URL": { input: MakeFileUrl; output: FileUrl };
  /**
   * Answers a token with which a user signs in at /public/auth within 120 seconds.
   *
   * Only the admin may ask, or a service that is in delegatedBy of every role. Give roleNames or userRoleId.
   * A user who has an account gets that account's roles and claims instead, and the caller must be able to manage it.
   */
  "rbs.core.request.GENERATE_CUSTOM_TOKEN": { input: GenerateCustomToken; output: CustomToken };
  /** Answers whether an invalidation of the last 24 hours is complete. */
  "rbs.core.request.GET_INVALIDATION": { input: GetInvalidation; output: Invalidation };
  /** Answers the result of a request that the caller sent with Prefer: respond-async. */
  "rbs.core.request.GET_RESULT": { input: GetResult; output: AsyncCallState };
  /** Answers a page of accounts, newest first. A service sees only those that it may manage. */
  "rbs.core.request.LIST_ACCOUNTS": { input: ListAccounts; output: PageAccountInfo };
  /** Answers a page of the collections under a document, or under /, that hold any document at any depth. */
  "rbs.core.request.LIST_COLLECTIONS": { input: ListCollections; output: PageStr };
  /** Answers a page of the paths in a collection that the caller may read, in order of creation. */
  "rbs.core.request.LIST_DOCUMENTS": { input: ListDocuments; output: PageStr };
  /**
   * Ends the caller's login, the login of refreshToken, or with allTokens every login of the user.
   *
   * A service must give userId and allTokens.
   */
  "rbs.core.request.LOGOUT_USER": { input: LogoutUser; output: null };
  /** Answers the caller's account. */
  "rbs.core.request.MY_ACCOUNT": { input: MyAccount; output: AccountInfo };
  /** Answers 204, which shows that the server is up and the token is good. It takes any fields. */
  "rbs.core.request.PING": { input: Ping; output: null };
  /** Answers the project's id, its alias, and when it was first served. */
  "rbs.core.request.PROJECT_DETAIL": { input: ProjectDetail; output: ProjectSummary };
  /**
   * Changes an account, or makes it if there is none, and answers it.
   *
   * New roles, claims and names bind the user's logins within a second. A new password or email ends them.
   */
  "rbs.core.request.PUT_ACCOUNT": { input: PutAccount; output: AccountInfo };
  /**
   * Merges data into a document at the top level, where null removes a field. A name {auto} becomes a new id.
   *
   * increment then adds to top-level numbers, as decimals, and last update changes dotted fields.
   */
  "rbs.core.request.PUT_DOCUMENT": { input: PutDocument; output: DocumentMeta };
  /** Answers a page of the documents that fit where and search, and that the caller may read. */
  "rbs.core.request.QUERY_DOCUMENTS": { input: QueryDocuments; output: PageStoredDocument };
  /** Removes the caller's authenticator app and recovery codes, if they have any. */
  "rbs.core.request.REMOVE_OTP": { input: RemoveOtp; output: null };
  /**
   * Stores an event that goes out at a set time, to the services that receive it now.
   *
   * The event is permitted, limited and validated now. Using a key again replaces the event that still waits under it.
   */
  "rbs.core.request.SCHEDULE_EVENT": { input: ScheduleEvent; output: null };
  /**
   * Mails a code of 8 digits, which is good once, for 10 minutes. SIGN_IN and UPDATE_MY_ACCOUNT take it.
   *
   * The answer is the same whether or not the address has an account. If it has none and may not sign up, no mail goes
   * out, unless the caller has an account and could move it to that address.
   */
  "rbs.core.request.SEND_CODE": { input: SendCode; output: null };
  /** Writes message to each of a user's open sockets, or to the named one. It is not kept for later. */
  "rbs.core.request.SEND_TO_SOCKET": { input: SendToSocket; output: null };
  /**
   * Begins a login, with a mailed code, with a password, or at the end of a sign-in by redirect.
   *
   * A code makes the account if there is none and sign-up is open to the address. An anonymous caller then keeps their
   * id, and so their documents. With a code, newPassword sets the password and ends the account's other logins.
   */
  "rbs.core.request.SIGN_IN": { input: SignIn; output: Login };
  /**
   * Makes an account that has a username and no email, and begins a login.
   *
   * An anonymous caller keeps their id, and so their documents. To sign up with an email, use SEND_CODE and SIGN_IN.
   */
  "rbs.core.request.SIGN_UP": { input: SignUp; output: Login };
  /**
   * Changes the caller's password, username or email, and answers the account.
   *
   * A new password or email ends the user's other logins. The old address is told of a new one.
   */
  "rbs.core.request.UPDATE_MY_ACCOUNT": { input: UpdateMyAccount; output: AccountInfo };
  /**
   * Makes up to 100 writes, in order, all or nothing.
   *
   * Permissions, rate limits and access rules apply to each write as if it had been sent as its own action.
   */
  "rbs.core.request.WRITE_BATCH": { input: WriteBatch; output: BatchResult };
};

/** The document to read, and how old a copy of it may be. */
export type GetDocument = {
  /** A document's path, such as /users/ada. */
  path: string;
  /** How old a cached copy may be: at least 60, or 0 for no cache. */
  cacheTtlInSeconds?: number;
};

/** A document with its data. */
export type StoredDocument = {
  /** The last name in the document's path. */
  _documentKey: string;
  /** The path of the collection that holds it. */
  collection: string;
  /** When it was created, in RFC 3339. */
  createdAt: string;
  /** The document's fields. */
  data: {
    [key: string]: unknown;
  };
  /** When it expires, if a put set ttlInSeconds. */
  expiresAt?: string;
  /** Its file, if one was uploaded. */
  file?: FileMeta;
  /** The document's path, with any {auto} filled in. */
  path: string;
  /** Names this version of the document. Every put changes it. */
  updateToken: string;
  /** When it was last put, in RFC 3339. */
  updatedAt: string;
};

/** The file that a document carries. */
export type FileMeta = {
  /** Its media type, in lower case and without parameters. */
  contentType: string;
  /** The name given with the upload, or else the document's. */
  name: string;
  /** The SHA-256 of its bytes, in hexadecimal. */
  sha256: string;
  /** Its length in bytes. */
  size: number;
};

/** BEGIN_OTP takes no fields. */
export type BeginOtp = { [key: string]: never };

/** What the user gives their authenticator app. */
export type OtpSecret = {
  /** The secret in base32, to type in. */
  secret: string;
  /** The same as an otpauth:// URI, to show as a QR code. */
  uri: string;
};

/** Names one of the caller's events. */
export type CancelEvent = {
  /** The sender's own name for the event, by which it is replaced or cancelled while it waits. */
  key: string;
};

/** Whether an event was cancelled. */
export type Cancellation = {
  /** False if no event waited under the key, or its delivery had begun. */
  cancelled: boolean;
};

/** Shows that the app has the secret of BEGIN_OTP. */
export type ConfirmOtp = {
  /** The 6 digits that the app shows. */
  otp: string;
};

/** For a user who has lost their app. */
export type RecoveryCodes = {
  /** Ten codes, each good once as otp. They are shown only here. */
  recoveryCodes: string[];
};

/** The document to read. */
export type ReadDocument = {
  /** A document's path, such as /users/ada. */
  path: string;
};

/** Which documents to count, as in a query, and what to add up over them. */
export type CountDocuments = {
  /** A collection's path. With {x} for a document's name, as in /orgs/{org}/tickets, all such. */
  path: string;
  /** Maps dotted fields to {OPERATOR: operand}, and OR or AND to a list of such maps. All must hold. */
  where?: {
    [key: string]: unknown;
  };
  /** Words that a document must hold. The last may be the start of a word. */
  search?: string;
  /** Dotted fields whose numbers are added up. */
  sum?: string[];
  /** A dotted field. Each value gets its own totals. */
  groupBy?: string;
};

/** The totals of all the documents that match. */
export type DocumentCount = {
  /** How many documents there are. */
  count: number;
  /** With groupBy: numbers, then text, false, true and null. */
  groups?: CountedGroup[];
  /** The sum of each field, which is 0 if it has no numbers. */
  sum: {
    [key: string]: number;
  };
};

/** The totals of the documents that have one value in the field groupBy. */
export type CountedGroup = {
  /** How many documents there are. */
  count: number;
  /** The sum of each field, which is 0 if it has no numbers. */
  sum: {
    [key: string]: number;
  };
  /** The value, or null for all but numbers, text and booleans. */
  value: number | string | boolean | null;
};

/** Says which cached gets to drop. */
export type CreateInvalidation = {
  /** The name of a get, or a pattern of such names. */
  invalidation: string;
  /** Drops what was cached for users. */
  U2S?: boolean;
  /** Drops what was cached for services. */
  S2S?: boolean;
};

/** An invalidation, and whether it is complete. */
export type Invalidation = {
  /** When it was created, as an RFC 3339 time. */
  CreateTime: string;
  /** Names it for GET_INVALIDATION. */
  Id: string;
  /** What it drops. */
  InvalidationBatch: InvalidationBatch;
  /** Once it is Completed, no process serves an older copy. */
  Status: "Completed" | "InProgress";
};

/** What an invalidation was asked to drop. */
export type InvalidationBatch = {
  /** A random name, with which Id starts. */
  CallerReference: string;
  /** The paths that it covers. */
  Paths: InvalidatedPaths;
};

/** The routes whose cached gets an invalidation drops. */
export type InvalidatedPaths = {
  /** The pattern as a path of the users' route, the services' or both. */
  Items: string[];
  /** How many Items there are. */
  Quantity: number;
};

/** The account to delete. */
export type DeleteAccount = {
  /** The user's id. */
  userId: string;
};

/** The collection to delete. */
export type DeleteCollection = {
  /** A collection's path, such as /users. */
  collectionPath: string;
};

/** The document to delete. */
export type DeleteDocument = {
  /** A document's path, such as /users/ada. */
  path: string;
  /** The call fails unless this is the document's current updateToken. */
  updateToken?: string;
  /** Also deletes all that is beneath the document, at any depth. */
  recursive?: boolean;
};

/** It has no fields. */
export type DeleteMyAccount = { [key: string]: never };

/** What a user got from signing in at an identity provider. */
export type ExchangeIdToken = {
  /** An ID token of a provider in the template's identityProviders. */
  idToken: string;
};

/** Lets one user sign in. */
export type CustomToken = {
  /** The user gives it to /public/auth within 120 seconds. */
  customToken: string;
};

/** The file to open, and for how long. */
export type MakeFileUrl = {
  /** A document's path, such as /users/ada. */
  path: string;
  /** How long the URL lasts. */
  ttlInSeconds?: number;
  /** One of the path's thumbnails, such as 128x128. */
  thumbnail?: string;
};

/** A URL that needs no token. */
export type FileUrl = {
  /** It starts with /, so put the server's address before it. */
  url: string;
};

/** Says who the user is. Give either roleNames or userRoleId, unless the user has an account. */
export type GenerateCustomToken = {
  /** The user's id, which you choose. */
  userId: string;
  /** The user's roles. */
  roleNames?: string[];
  /** The user's one role, in place of roleNames. */
  userRoleId?: string;
  /** What access rules and services should know of the user, up to 16 KiB. */
  claims?: {
    [key: string]: unknown;
  };
};

/** Names an invalidation. */
export type GetInvalidation = {
  /** The Id that CREATE_INVALIDATION answered. */
  id: string;
};

/** Names an async call. */
export type GetResult = {
  /** The id that the request's 202 reply gave. */
  resultId: string;
};

/** How far an async call has come. */
export type AsyncCallState = {
  /** The request's reply, one element for each receiver. It is empty until DONE. */
  responses: Element[];
  /** PENDING while the request runs, and then DONE. */
  status: "DONE" | "PENDING";
};

/** One receiver's answer to an action. */
export type Element = {
  /** The receiver: a service's id, or rbs.core. */
  serviceId: string;
  /** This receiver's HTTP status. */
  status: number;
  /** Names the kind of failure. It is "0" for a success. */
  errorCode?: string;
  /** What went wrong, if anything. */
  errors?: unknown[];
  /** What the receiver answered, or null. */
  response?: unknown;
  /** The headers that are passed on from the receiver. */
  headers?: {
    [key: string]: string;
  };
  /** The time since core received the call. */
  durationInMilliseconds?: number;
  /** The time that the receiver took. */
  executionDurationInMilliseconds?: number;
  /** Always false. */
  isExtract?: boolean;
};

/** Which accounts to list. With no field, it is all that the caller may manage. */
export type ListAccounts = {
  /** Lists only this user's account. */
  userId?: string;
  /** The start of an email or a username, in any case. */
  search?: string;
  /** How many accounts a page holds, up to 1,000. */
  limit?: number;
  /** The _paginationToken of the page before. Leave it out for the first page. */
  _paginationToken?: string | null;
};

/** One page of a listing. */
export type PageAccountInfo = {
  /** Send it back to get the next page. It is null on the last page. */
  _paginationToken: string | null;
  /** This page's items. */
  data: AccountInfo[];
};

/** One user's account. */
export type AccountInfo = {
  /** What access rules and services know of the user. */
  claims: {
    [key: string]: unknown;
  };
  /** When the account was made. */
  createdAt: string;
  /** Whether every way of signing in is closed. */
  disabled: boolean;
  /** The address that codes are mailed to, or null. */
  email: string | null;
  /** Whether signing in needs a second factor. */
  hasOtp: boolean;
  /** Whether the user can sign in with a password. */
  hasPassword: boolean;
  /** The user's roles. */
  roleNames: string[];
  /** When the user last signed in, or null. */
  signedInAt: string | null;
  /** The user's id. */
  userId: string;
  /** The username, or null. */
  username: string | null;
};

/** The document whose collections to list, and which page of them. */
export type ListCollections = {
  /** A document's path, such as /users/ada, or / for the top level. */
  path: string;
  /** The _paginationToken of the page before. Leave it out for the first page. */
  _paginationToken?: string | null;
};

/** One page of a listing. */
export type PageStr = {
  /** Send it back to get the next page. It is null on the last page. */
  _paginationToken: string | null;
  /** This page's items. */
  data: string[];
};

/** The collection to list, and which page of it. */
export type ListDocuments = {
  /** A collection's path, such as /users. */
  path: string;
  /** The most items that the page may hold. It is cut to 1,000. */
  limit?: number;
  /** The _paginationToken of the page before. Leave it out for the first page. */
  _paginationToken?: string | null;
  /** Lists the newest document first. */
  startFromNewest?: boolean;
};

/** Says which logins to end. With no field, it is the caller's own. */
export type LogoutUser = {
  /** Ends the login of this refresh token, which must be the caller's own. */
  refreshToken?: string;
  /** Ends every login of the user. */
  allTokens?: boolean;
  /** The user whom a service logs out. */
  userId?: string;
};

/** It has no fields. */
export type MyAccount = { [key: string]: never };

/** Any fields, which are ignored. */
export type Ping = {
  [key: string]: unknown;
};

/** No fields. */
export type ProjectDetail = { [key: string]: never };

/** What a caller may know of their project. */
export type ProjectSummary = {
  /** The project's name for people, from its template. */
  alias: string;
  /** When the project was first served, as an RFC 3339 time. */
  createdAt: string;
  /** The project's id. */
  projectId: string;
};

/** The account, and what to set in it. A field that is left out stays as it is. */
export type PutAccount = {
  /** The user's id. Leave it out to make an account with a new one. */
  userId?: string;
  /** The email, which needs no code here. null removes it. */
  email?: string | null;
  /** The username. null removes it. */
  username?: string | null;
  /** The roles. A new account has the template's by default. */
  roleNames?: string[];
  /** Replaces the claims, up to 16 KiB. Tokens leave out those named email and username. */
  claims?: {
    [key: string]: unknown;
  };
  /** true ends the logins, and closes every way in. */
  disabled?: boolean;
  /** The password to set, of 8 to 256 characters. */
  newPassword?: string;
  /** Another system's bcrypt or Argon2 hash, in place of newPassword. */
  passwordHash?: string;
  /** Removes the second factor and its recovery codes. */
  removeOtp?: boolean;
};

/** The document to put, and how to change it. */
export type PutDocument = {
  /** A document's path, such as /users/ada. */
  path: string;
  /** The top-level fields to set. A null removes its field. */
  data?: {
    [key: string]: unknown;
  };
  /** Amounts to add to top-level numbers. An absent field counts as 0. */
  increment?: {
    [key: string]: number;
  };
  /** For each dotted field, one of {SET: value}, {UNSET: true}, {INCREMENT: number}, {UNION: items} and {REMOVE: items}. */
  update?: {
    [key: string]: {
      [key: string]: unknown;
    };
  };
  /** The put starts from empty data, instead of merging. */
  replace?: boolean;
  /** The call fails unless the document exists. */
  ifExists?: boolean;
  /** The call fails if the document exists. */
  ifNotExist?: boolean;
  /** The call fails unless this is the document's current updateToken. */
  updateToken?: string;
  /** The document expires after so many seconds. Without it, an earlier expiry stays. */
  ttlInSeconds?: number;
  /** The connectionId of a socket of the caller's. The document is deleted when that closes. */
  whileConnected?: string;
};

/** What core records about a document, besides its data. */
export type DocumentMeta = {
  /** The last name in the document's path. */
  _documentKey: string;
  /** The path of the collection that holds it. */
  collection: string;
  /** When it was created, in RFC 3339. */
  createdAt: string;
  /** When it expires, if a put set ttlInSeconds. */
  expiresAt?: string;
  /** Its file, if one was uploaded. */
  file?: FileMeta;
  /** The document's path, with any {auto} filled in. */
  path: string;
  /** Names this version of the document. Every put changes it. */
  updateToken: string;
  /** When it was last put, in RFC 3339. */
  updatedAt: string;
};

/** The collection to query, the conditions and the order, and which page of the result. */
export type QueryDocuments = {
  /** A collection's path. With {x} for a document's name, as in /orgs/{org}/tickets, all such. */
  path: string;
  /** Maps dotted fields to {OPERATOR: operand}, and OR or AND to a list of such maps. All must hold. */
  where?: {
    [key: string]: unknown;
  };
  /** The field to sort by, or up to four. By default oldest first, or for a search best first. */
  orderBy?: OrderBy[] | OrderBy;
  /** Words that a document must hold. The last may be the start of a word. */
  search?: string;
  /** The top-level keys that each data is to hold. */
  select?: string[];
  /** The most items that the page may hold. It is cut to 1,000. */
  limit?: number;
  /** The _paginationToken of the page before. Leave it out for the first page. */
  _paginationToken?: string | null;
};

/** Numbers, then text. Documents with anything else in the field come last. The two times go by their writes. */
export type OrderBy = {
  /** A dotted field, or createdAt, updatedAt or _documentKey. */
  field: string;
  /** Puts the highest value first. */
  descending?: boolean;
};

/** One page of a listing. */
export type PageStoredDocument = {
  /** Send it back to get the next page. It is null on the last page. */
  _paginationToken: string | null;
  /** This page's items. */
  data: StoredDocument[];
};

/** REMOVE_OTP takes no fields. */
export type RemoveOtp = { [key: string]: never };

/** An event, and when it goes out. */
export type ScheduleEvent = {
  /** The event's full name. */
  action: string;
  /** The event's payload. */
  payload?: unknown;
  /** When the event goes out: an RFC 3339 time up to 10 years ahead. A past one is now. */
  at: string;
  /** The sender's own name for the event, by which it is replaced or cancelled while it waits. */
  key?: string;
  /** The only receiver, which may be the sender. */
  targetServiceId?: string;
};

/** The address to prove. */
export type SendCode = {
  /** An address such as ada@example.com. Its case does not matter. */
  email: string;
};

/** The payload of SEND_TO_SOCKET. */
export type SendToSocket = {
  /** The user whose sockets get the message. */
  userId: string;
  /** Any JSON value of up to 1 MiB. */
  message: unknown;
  /** Sends it only to this socket of the user. */
  connectionId?: string;
};

/** Give email and code; or email or username, and password; or oauthCode and codeVerifier. */
export type SignIn = {
  /** An address such as ada@example.com. Its case does not matter. */
  email?: string;
  /** 3 to 32 of a-z, 0-9, '.', '_' and '-'. Its case does not matter. */
  username?: string;
  /** The account's password. */
  password?: string;
  /** The 8 digits that SEND_CODE mailed to the email. */
  code?: string;
  /** The password to set, of 8 to 256 characters. */
  newPassword?: string;
  /** The 6 digits of the user's authenticator app, or a recovery code. */
  otp?: string;
  /** What a sign-in by redirect brought back. */
  oauthCode?: string;
  /** The verifier behind that sign-in's codeChallenge. */
  codeVerifier?: string;
  /** Answers a customToken for /public/auth in place of the two tokens. */
  asCustomToken?: boolean;
};

/** A new login. */
export type Login = {
  /** Goes with each of the user's calls, for 15 minutes. */
  accessToken?: string;
  /** Whether this call made the account. */
  created: boolean;
  /** With asCustomToken, in place of the two tokens. */
  customToken?: string;
  /** Gets a fresh pair at /public/auth-refresh. */
  refreshToken?: string;
  /** The user's id. */
  userId: string;
};

/** The new account's name and password. */
export type SignUp = {
  /** 3 to 32 of a-z, 0-9, '.', '_' and '-'. Its case does not matter. */
  username: string;
  /** The password to set, of 8 to 256 characters. */
  password: string;
  /** Answers a customToken for /public/auth in place of the two tokens. */
  asCustomToken?: boolean;
};

/** What to change. A new email needs the code that SEND_CODE mailed to it. */
export type UpdateMyAccount = {
  /** The password to set, of 8 to 256 characters. */
  newPassword?: string;
  /** 3 to 32 of a-z, 0-9, '.', '_' and '-'. Its case does not matter. */
  username?: string;
  /** An address such as ada@example.com. Its case does not matter. */
  email?: string;
  /** The 8 digits that SEND_CODE mailed to the email. */
  code?: string;
};

/** The writes to make together. */
export type WriteBatch = {
  /** The writes, in the order to make them. */
  writes: Write[];
};

/** A put, a delete or an event. */
export type Write = {
  /** The payload of a PUT_DOCUMENT. */
  put?: PutDocument;
  /** The payload of a DELETE_DOCUMENT, without recursive. */
  delete?: DeleteDocument;
  /** An event that is stored if and only if the batch commits. */
  event?: EventToSend;
};

/** An event, which goes out at once unless it has a time. */
export type EventToSend = {
  /** The event's full name. */
  action: string;
  /** The event's payload. */
  payload?: unknown;
  /** When the event goes out: an RFC 3339 time up to 10 years ahead. A past one is now. */
  at?: string;
  /** The sender's own name for the event, by which it is replaced or cancelled while it waits. */
  key?: string;
  /** The only receiver, which may be the sender. */
  targetServiceId?: string;
};

/** The results of a batch's writes. */
export type BatchResult = {
  /** For each write in order, a put's response, and otherwise null. */
  data: (DocumentMeta | null)[];
};
