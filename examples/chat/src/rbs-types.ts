// Written by `rbs-core types`. Change the project's configuration and run it again, rather than edit this.

/** The documents and actions of chat, for `createClient<Project>`. */
export type Project = {
  documents: {
    "/users/{userId}/orgs/{orgId}": OrgLink;
    "/users/{userId}/orgs/{orgId}/bookmarks/{channelId}": Bookmark;
    "/orgs/{orgId}": Org;
    "/orgs/{orgId}/invitees/{email}/invitations/{invitationId}": Invitation;
    "/orgs/{orgId}/members/{userId}": Member;
    "/orgs/{orgId}/tabs/{tabId}": Tab;
    "/orgs/{orgId}/channels/{channelId}": Channel;
    "/orgs/{orgId}/channels/{channelId}/messages/{messageId}": Message;
    "/orgs/{orgId}/channels/{channelId}/messages/{messageId}/reactions/{userId}": Reaction;
    "/orgs/{orgId}/digests/{digestId}": Digest;
  };
  paths:
    | "/orgs/{id}"
    | "/orgs/{orgId}/channels/{channelId}/messages/{id}"
    | "/orgs/{orgId}/channels/{channelId}/messages/{messageId}/reactions/{id}"
    | "/orgs/{orgId}/invitees/{email}/invitations/{id}";
  actions: {};
};

export type OrgLink = { [key: string]: never };

export type Bookmark = {
  readUntil: string;
};

export type Org = {
  name: string;
  owner: string;
  heir?: string;
  inviters?: string[];
  closed?: boolean;
};

export type Invitation = {
  email: string;
  orgName: string;
  invitedBy: string;
  sentAt: string;
  acceptedBy?: string;
};

export type Member = {
  name: string;
  email: string;
  role: "admin" | "member" | "removed";
  invitedAt: string;
};

export type Tab = {
  user: string;
};

export type Channel = {
  topic: string;
};

export type Message = {
  author: string;
  text: string;
};

export type Reaction = {
  org: string;
  channel: string;
  emojis: ("👍" | "❤️" | "😂" | "🎉" | "👀" | "✅")[];
};

export type Digest = {
  until: string;
  channels: {
    id: string;
    messages: number;
    authors: string[];
  }[];
};
