import type { Doc } from "@rbs-core/client";
import { createContext, useContext } from "react";
import type { Member, Org } from "../rbs-types";

/** What every screen of an organisation needs to know. */
export interface OpenOrg extends Org {
  id: string;
  /** By user id. The removed are here too, since their messages keep their names. */
  members: ReadonlyMap<string, Doc<Member>>;
  myMembership: Doc<Member>;
  onlineIds: ReadonlySet<string>;
}

export const OrgContext = createContext<OpenOrg | null>(null);

export function useOrg(): OpenOrg {
  const org = useContext(OrgContext);
  if (!org) throw new Error("No organisation is open.");
  return org;
}

export const nameOf = (org: OpenOrg, userId: string) => org.members.get(userId)?.data.name ?? "Deleted account";

export const presentMembers = (org: OpenOrg) =>
  [...org.members.values()]
    .filter((member) => member.data.role !== "removed")
    .sort((one, other) => one.data.name.localeCompare(other.data.name));

/** This only decides what to show. The rules decide what is allowed. */
export const amAdmin = (org: OpenOrg) => org.myMembership.data.role === "admin";
